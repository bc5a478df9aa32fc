// The microphone, and where a turn begins and ends.
//
// Turns are found here by loudness, so that an interruption waits on neither the network nor a busy model.
// Whether the sound was speech is for the server's detector to say.

import { concatenated, wavOf } from "./sound.js";

const FRAMES_A_SECOND = 50;
const BEFORE = 20; // frames that are kept from before a turn is noticed
const ONSET = { loud: 4, of: 6 }; // frames; a click is shorter
const BACKGROUND_FRAMES = 250; // speech has a gap within as many, so their quietest is the background
const ABOVE_BACKGROUND = 4;
const QUIETEST_SPEECH = 0.008; // RMS

const INSTEAD = "You can still upload a recording, or type.";
const ADVICE = {
  NotAllowedError:
    "The microphone is blocked for this page. Press the icon to the left of the address, allow the microphone, and try again.",
  NotFoundError: "No microphone was found. Connect one, and try again.",
  NotReadableError: "The microphone cannot be opened. Close any other program that is using it, and try again.",
  Insecure: "Browsers allow the microphone only on localhost or over HTTPS. Use an SSH tunnel, or start the demo with --certificate.",
};

export class Microphone {
  isHandsFree = false;
  isPushed = false;
  pause = 0.8; // seconds of quiet that end a turn
  level = 0; // from 0 to 1, to show
  #turn = null; // its frames, while the user talks
  #recent = [];
  #levels = [];
  #quiet = 0;
  #device = null;

  // Handlers: onChange(), onTurn(wav, reachedLimit), onFault(message)
  constructor(mostSeconds, handlers) {
    Object.assign(this, handlers, { mostSeconds });
  }

  get isTalking() {
    return this.#turn !== null;
  }

  get seconds() {
    return (this.#turn?.length ?? 0) / FRAMES_A_SECOND;
  }

  setHandsFree(isOn) {
    this.isHandsFree = isOn;
    if (!isOn && !this.isPushed) this.#endTurn();
    this.#update();
  }

  setPushed(isOn) {
    this.isPushed = isOn;
    if (isOn) this.#turn ??= [];
    else this.#endTurn();
    this.#update();
  }

  // The device is open only while it is in use.
  #update() {
    if (this.isHandsFree || this.isPushed) {
      if (!this.#device) this.#open((this.#device = { context: new AudioContext() }));
    } else if (this.#device) {
      this.#device.stream?.getTracks().forEach((track) => track.stop());
      this.#device.context.close();
      [this.#device, this.#recent, this.#levels, this.level] = [null, [], [], 0];
    }
    this.onChange();
  }

  async #open(device) {
    try {
      if (!navigator.mediaDevices) throw new DOMException("", "Insecure");
      await device.context.audioWorklet.addModule("capture.js");
      const audio = { echoCancellation: true, noiseSuppression: true, channelCount: 1 };
      device.stream = await navigator.mediaDevices.getUserMedia({ audio });
      if (device !== this.#device) return device.stream.getTracks().forEach((track) => track.stop());
      device.stream.getTracks()[0].onended = () => this.#fail(ADVICE.NotFoundError);
      device.capture = new AudioWorkletNode(device.context, "capture", { numberOfOutputs: 0 });
      device.capture.port.onmessage = ({ data }) => device === this.#device && this.#take(data);
      (device.source = device.context.createMediaStreamSource(device.stream)).connect(device.capture);
    } catch (error) {
      if (device === this.#device) this.#fail(ADVICE[error.name] ?? ADVICE.NotReadableError);
    }
  }

  get isOpen() {
    return this.#levels.length > 0;
  }

  #fail(advice) {
    [this.isHandsFree, this.isPushed] = [false, false];
    this.#endTurn();
    this.#update();
    this.onFault(`${advice} ${INSTEAD}`);
  }

  #take(frame) {
    const level = Math.hypot(...frame) / Math.sqrt(frame.length);
    this.#levels = [...this.#levels.slice(1 - BACKGROUND_FRAMES), level];
    this.#recent = [...this.#recent.slice(1 - BEFORE), frame];
    const threshold = Math.max(QUIETEST_SPEECH, ABOVE_BACKGROUND * Math.min(...this.#levels));
    this.#quiet = level > threshold ? 0 : this.#quiet + 1;
    this.level = Math.min(1, Math.sqrt(5 * level));
    if (this.#turn) {
      this.#turn.push(frame);
      if (this.seconds + 1 / FRAMES_A_SECOND >= this.mostSeconds) this.#endAtLimit();
      else if (!this.isPushed && this.#quiet >= this.pause * FRAMES_A_SECOND) this.#endTurn();
    } else if (this.#levels.slice(-ONSET.of).filter((each) => each > threshold).length >= ONSET.loud) {
      this.#turn = [...this.#recent];
    }
    this.onChange();
  }

  #endAtLimit() {
    [this.isPushed, this.#recent] = [false, []];
    this.#endTurn(true);
    this.#update();
  }

  #endTurn(reachedLimit = false) {
    const frames = this.#turn ?? [];
    this.#turn = null;
    if (frames.length === 0) return;
    const samples = Int16Array.from(concatenated(Float32Array, frames), (x) => 32767 * Math.max(-1, Math.min(1, x)));
    this.onTurn(wavOf(samples, this.#device.context.sampleRate), reachedLimit);
  }
}
