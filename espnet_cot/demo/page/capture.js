// On the audio thread: hands the microphone's samples to the page, 20 ms at a time.

class Capture extends AudioWorkletProcessor {
  #frame = new Float32Array(Math.round(sampleRate / 50));
  #filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#frame[this.#filled++] = sample;
      this.#filled %= this.#frame.length;
      if (this.#filled === 0) this.port.postMessage(this.#frame);
    }
    return true;
  }
}

registerProcessor("capture", Capture);
