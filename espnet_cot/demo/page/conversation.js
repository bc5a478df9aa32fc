// The turns, which of them has the floor, and what the model is told of them.
//
// A new turn first only pauses the reply. It cuts it off once the server has accepted it; after a cough or a bad
// file, the reply goes on.

import { Offline, call, chunksOf } from "./client.js";
import { Player } from "./player.js";
import { RATE, base64Of, concatenated, samplesIn } from "./sound.js";

const WORDS_A_SECOND = 2.5; // until the server has said when each word ends
const STORED = "espnet-cot-turns-1";

export class Turn {
  // new; sending, answering, playing; and then done, interrupted or failed
  state = "new";
  recording = null;
  transcript = "";
  isHandsFree = false;
  given = {}; // the texts that the visitor has corrected

  constructor(values) {
    this.clearAnswer();
    Object.assign(this, values);
  }

  clearAnswer() {
    const speech = { speech: new Int16Array(), played: 0, wordEnds: null };
    Object.assign(this, speech, { reply: "", otherTexts: {}, notes: [], times: null, error: null });
  }

  get isOpen() {
    return ["sending", "answering", "playing"].includes(this.state);
  }

  get spokenReply() {
    const [words, seconds] = [this.reply.match(/\s*\S+/g) ?? [], this.played / RATE];
    const count = this.wordEnds ? this.wordEnds.filter((end) => end <= seconds).length : seconds * WORDS_A_SECOND;
    return words.slice(0, Math.floor(count)).join("");
  }
}

export class Conversation {
  turns = JSON.parse(sessionStorage.getItem(STORED) ?? "[]").map((values) => new Turn(values));
  #running = []; // the open turns, in the order in which they were sent
  #player = new Player(() => this.#update());
  #isUserTalking = false;

  // `options()` gives the settings as fields of a request, and `system`; it throws if one is bad.
  constructor(about, options, onChange) {
    Object.assign(this, { about, options, onChange });
    for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => this.#player.unlock());
    addEventListener("online", () => this.turns.at(-1)?.error instanceof Offline && this.run(this.turns.at(-1)));
  }

  get current() {
    return this.#running.at(-1) ?? null;
  }

  hasFloor(turn) {
    return turn === this.current && !this.#isUserTalking;
  }

  setUserTalking(isTalking) {
    if (isTalking === this.#isUserTalking) return;
    this.#isUserTalking = isTalking;
    this.#update();
  }

  add(values) {
    this.turns.push(new Turn(values));
    return this.run(this.turns.at(-1));
  }

  // The edits are kept for later runs. A reply that is left as it was is written anew.
  edit(turn, transcript, reply) {
    const isReplyEdited = reply !== turn.reply && reply !== "";
    const keepsTranscript = transcript && (isReplyEdited || transcript !== turn.transcript || turn.given.transcript);
    turn.given = { ...(turn.recording && keepsTranscript && { transcript }), ...(isReplyEdited && { reply }) };
    turn.transcript = transcript;
    return this.run(turn);
  }

  stop(turns = this.#running) {
    if (turns.includes(this.current)) this.#player.follow(null);
    for (const turn of turns.filter((each) => each.isOpen)) {
      turn.request.abort();
      Object.assign(turn, { reply: this.#heardReply(turn), state: "interrupted" });
      turn.speech = turn.speech.subarray(0, turn.played);
    }
    this.#update();
  }

  restart() {
    this.turns = [];
    this.stop();
  }

  async run(turn) {
    this.stop([turn]);
    turn.clearAnswer();
    const { signal } = Object.assign(turn, { state: "sending", request: new AbortController() }).request;
    this.#running.push(turn);
    this.#update();
    try {
      const response = await call("v1/chat/completions", await this.#requestFor(turn), signal);
      signal.throwIfAborted();
      turn.state = "answering";
      this.stop(this.#running.slice(0, this.#running.indexOf(turn)));
      for await (const chunk of chunksOf(response)) {
        signal.throwIfAborted();
        this.#take(turn, chunk);
      }
      signal.throwIfAborted();
      turn.state = "playing";
    } catch (error) {
      if (signal.aborted) return;
      if (turn.isHandsFree && error.code === "no_speech") this.turns = this.turns.filter((each) => each !== turn);
      if (turn === this.current) this.#player.follow(null);
      turn.clearAnswer();
      Object.assign(turn, { state: "failed", error });
    }
    this.#update();
  }

  #take(turn, { choices: [{ delta }], details }) {
    turn.reply += delta.content ?? delta.audio?.transcript ?? "";
    if (delta.audio?.data) turn.speech = concatenated(Int16Array, [turn.speech, samplesIn(delta.audio.data)]);
    const { transcript, reply, ...others } = details?.texts ?? {};
    if (turn.recording) turn.transcript = transcript?.split("\n").at(-1) ?? turn.transcript; // less any unanswered turn
    Object.assign(turn.otherTexts, others);
    turn.wordEnds = details?.word_ends ?? turn.wordEnds;
    if (details?.notes) Object.assign(turn, { notes: details.notes, times: details });
    this.#update();
  }

  async #requestFor(turn) {
    const { system, voice, given, ...sampling } = this.options();
    const before = this.turns.slice(0, this.turns.indexOf(turn)).filter((each) => each.state !== "failed");
    const messages = system ? [{ role: "system", content: system }] : [];
    for (const earlier of before.slice(Math.max(0, before.length - Math.ceil(this.about.remembers / 2)))) {
      messages.push({ role: "user", content: earlier.transcript || (await this.#recorded(earlier)) });
      const reply = earlier.isOpen ? this.#heardReply(earlier) : earlier.reply;
      // A turn that got no word in reply is heard as the start of the next, unless that has been corrected.
      if (reply) messages.push({ role: "assistant", content: reply });
    }
    messages.push({ role: "user", content: await this.#recorded(turn) });
    const aloud = { modalities: ["text", "audio"], audio: { voice, format: "pcm16" } };
    const request = { model: this.about.name, messages, stream: true, details: true, given: { ...given, ...turn.given } };
    return { ...request, ...sampling, ...(this.about.replies_aloud && aloud) };
  }

  async #recorded({ recording, transcript }) {
    if (!recording) return transcript;
    const megabytes = Math.floor((this.about.limits.bytes * 0.75) / 1e6); // base64 makes four bytes of three
    if (recording.size > megabytes * 1e6) throw new Error(`${recording.name} is over ${megabytes} MB. Cut it shorter.`);
    return [{ type: "input_audio", input_audio: { data: await base64Of(recording), format: "wav" } }];
  }

  #heardReply(turn) {
    return this.about.replies_aloud ? turn.spokenReply : turn.reply;
  }

  #update() {
    for (const turn of this.#running) {
      if (turn.state === "playing" && turn.played >= turn.speech.length) turn.state = "done";
    }
    this.#running = this.#running.filter((turn) => turn.isOpen);
    this.#player.follow(this.#isUserTalking ? null : this.current);
    this.#store();
    this.onChange();
  }

  // The words outlast a reload, until the tab is closed. The audio does not.
  #store() {
    const kept = this.turns.filter((turn) => turn.transcript && ["done", "interrupted"].includes(turn.state));
    sessionStorage.setItem(STORED, JSON.stringify(kept, ["state", "transcript", "reply"]));
  }
}
