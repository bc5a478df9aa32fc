// One turn in the list. Whatever a visitor or the model wrote is set as text, never as markup.

import { RATE, wavOf } from "./sound.js";

export class TurnView {
  element = document.querySelector("#turn").content.firstElementChild.cloneNode(true);
  #sources = new Map(); // what each audio element was last given

  constructor(turn, conversation) {
    Object.assign(this, { turn, conversation });
    const editor = this.#part("editor");
    const { transcript, reply } = editor.elements;
    const { writes } = conversation.about;
    transcript.parentElement.hidden = Boolean(turn.recording) && !writes.includes("transcript");
    reply.parentElement.hidden = !writes.includes("reply");
    this.#part("stop").onclick = () => conversation.stop([turn]);
    this.#part("again").onclick = () => conversation.run(turn);
    this.#part("cancel").onclick = () => (editor.hidden = true);
    this.#part("edit").onclick = () => {
      [transcript.value, reply.value, editor.hidden] = [turn.transcript, turn.reply, false];
      transcript.focus();
    };
    editor.onsubmit = (event) => {
      event.preventDefault();
      editor.hidden = true;
      conversation.edit(turn, transcript.value.trim(), reply.value === turn.reply ? turn.reply : reply.value.trim());
    };
  }

  render() {
    const { turn, element } = this;
    const speech = !turn.isOpen && turn.speech.length ? turn.speech : null;
    element.dataset.state = turn.state;
    element.ariaBusy = turn.isOpen;
    this.#write("transcript", turn.transcript || turn.recording?.name);
    this.#write("reply", turn.reply);
    this.#write("other-texts", Object.entries(turn.otherTexts).map(([name, text]) => `${name}: ${text}`).join("\n"));
    this.#write("error", turn.error && sentence(turn.error.message, turn.recording?.name));
    this.#write("notes", turn.notes.join(" "));
    this.#write("progress", progressOf(turn, this.conversation));
    this.#load("question", turn.recording, (blob) => blob);
    this.#load("answer", speech, (samples) => wavOf(samples, RATE));
    this.#part("agent").hidden = !turn.reply && !speech && !Object.keys(turn.otherTexts).length;
    this.#part("stop").hidden = !turn.isOpen;
    this.#part("edit").hidden = !this.conversation.about.writes.length;
  }

  remove() {
    for (const name of ["question", "answer"]) this.#load(name, null);
    this.element.remove();
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }

  #write(name, text) {
    const part = this.#part(name);
    if (part.textContent !== (text ?? "")) part.textContent = text ?? "";
    part.hidden = !text;
  }

  #load(name, source, asBlob) {
    if (this.#sources.get(name) === source) return;
    this.#sources.set(name, source);
    const audio = this.#part(name);
    audio.pause();
    URL.revokeObjectURL(audio.src);
    audio.hidden = !source;
    audio.onerror = () => (audio.hidden = true); // the server reads formats that a browser does not
    if (source) audio.src = URL.createObjectURL(asBlob(source));
  }
}

export function progressOf(turn, conversation) {
  if (turn.isOpen && !conversation.hasFloor(turn)) return "Paused for your next turn";
  if (turn.isOpen && turn.speech.length) return "Speaking…";
  const isHearing = turn.recording && !turn.transcript;
  return {
    sending: "Waiting for the model…",
    answering: isHearing ? "Hearing…" : "Replying…",
    interrupted: turn.played || turn.reply ? "Interrupted: only this much is remembered" : "Interrupted before the reply",
    done: turn.times && timesOf(turn.times),
  }[turn.state];
}

function timesOf({ link_seconds: links, first_audio_seconds: firstAudio }) {
  const times = Object.entries({ ...links, "first audio": firstAudio }).filter(([, seconds]) => seconds);
  return times.map(([name, seconds]) => `${name.replace("_", " ")} ${seconds.toFixed(1)}\u00a0s`).join(" · ");
}

// The server names a recording by its place in the request.
function sentence(message, fileName) {
  const plain = message.replace(/^messages: /, "").replace(/^./, (letter) => letter.toUpperCase());
  return plain.replace(/^Messages\[\d+\]\.input_audio/, () => fileName ?? "The recording").replace(/\.?$/, ".");
}
