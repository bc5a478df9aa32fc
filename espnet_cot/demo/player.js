// Plays a reply's chunks end to end as they come. Gradio's own streaming needs FFmpeg, and waits for a second of audio.
// Each message holds all chunks so far, so none is lost if the page skips a message.
(reply) => {
  if (!reply) return;
  const player = (window.replyPlayer ??= { context: new AudioContext(), sources: [] });
  if (player.id !== reply.id) {
    player.sources.forEach((source) => source.stop());
    Object.assign(player, { id: reply.id, sources: [], freeAt: 0 });
  }
  for (const chunk of reply.chunks.slice(player.sources.length)) {
    const samples = new Int16Array(Uint8Array.from(atob(chunk), (letter) => letter.charCodeAt(0)).buffer);
    const buffer = player.context.createBuffer(1, samples.length, reply.rate);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(player.context, { buffer });
    source.connect(player.context.destination);
    player.freeAt = Math.max(player.freeAt, player.context.currentTime + 0.15);
    source.start(player.freeAt);
    player.freeAt += buffer.duration;
    player.sources.push(source);
  }
}
