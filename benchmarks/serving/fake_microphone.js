// For a page under test: a microphone that says what it is told, and an ear at the loudspeaker.

const room = new AudioContext();
const voice = new GainNode(room);
navigator.mediaDevices.getUserMedia = async () => {
  await room.resume();
  return voice.connect(room.createMediaStreamDestination()).stream;
};
voice.connect(new GainNode(room, { gain: 0 })).connect(room.destination); // or the room's clock would stand still

// In ms of performance.now(): when the last recording began, and when the page last made a sound.
window.fake = { saidAt: 0, soundAt: 0 };

fake.say = async (base64) => {
  const buffer = await room.decodeAudioData(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
  const source = new AudioBufferSourceNode(room, { buffer });
  source.connect(voice);
  fake.saidAt = performance.now();
  source.start();
  await new Promise((resolve) => (source.onended = resolve));
};

const ears = new Map();
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target, ...rest) {
  if (target === this.context.destination) {
    if (!ears.has(target)) ears.set(target, new AnalyserNode(this.context, { fftSize: 128 }));
    connect.call(this, ears.get(target));
  }
  return connect.call(this, target, ...rest);
};
setInterval(() => {
  for (const ear of ears.values()) {
    const samples = new Float32Array(ear.fftSize);
    ear.getFloatTimeDomainData(samples);
    if (samples.some((sample) => sample !== 0)) fake.soundAt = performance.now();
  }
}, 10);
