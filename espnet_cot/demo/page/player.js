// Plays one turn's speech as it comes, and keeps count of how much of it has been heard.

import { RATE } from "./sound.js";

const LEAD = 0.15; // seconds before a first chunk starts, in which the next can arrive

export class Player {
  #context;
  #turn = null;
  #playing = []; // each source, when it starts, and the samples that it spans
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  // Browsers allow sound only once the visitor has pressed something.
  unlock() {
    (this.#context ??= new AudioContext({ sampleRate: RATE })).resume();
  }

  // Play what is left of this turn, from where it was stopped. With null, be silent.
  follow(turn) {
    if (turn !== this.#turn) this.#stop();
    this.#turn = turn;
    const last = this.#playing.at(-1);
    const from = last?.to ?? turn?.played;
    if (!turn || from >= turn.speech.length) return;
    this.unlock();
    const samples = Float32Array.from(turn.speech.subarray(from), (sample) => sample / 32768);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
    buffer.copyToChannel(samples, 0);
    const now = this.#context.currentTime;
    const start = last?.end > now ? last.end : now + LEAD;
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    const span = { source, start, end: start + buffer.duration, from, to: turn.speech.length };
    source.onended = () => {
      this.#playing = this.#playing.filter((other) => other !== span);
      turn.played = span.to;
      this.#onChange();
    };
    source.connect(this.#context.destination);
    source.start(start);
    this.#playing.push(span);
  }

  #stop() {
    for (const { source, start, from, to } of this.#playing) {
      const heard = Math.round((this.#context.currentTime - start) * RATE);
      if (heard > 0) this.#turn.played = Math.min(from + heard, to);
      source.onended = null;
      source.stop();
    }
    this.#playing = [];
  }
}
