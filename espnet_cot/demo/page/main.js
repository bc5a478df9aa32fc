// Joins the page's controls to the microphone and the conversation.

import { call } from "./client.js";
import { Conversation } from "./conversation.js";
import { Microphone } from "./microphone.js";
import { Settings } from "./settings.js";
import { TurnView, progressOf } from "./turn_view.js";

const STOCK_QUESTIONS = ["What is the capital of France?", "Please show me the green jacket."];
const TAP = 400; // ms; a shorter press records until the next

const $ = (selector) => document.querySelector(selector);
const [about, examples] = await connect();
const views = new Map();
const microphone = new Microphone(about.limits.seconds, { onChange: showControls, onTurn, onFault: notify });
const settings = new Settings(about, microphone);
const conversation = new Conversation(about, () => settings.read(), showTurns);
let followed = null; // the turn that is kept in sight
let pressedAt = Infinity;

async function connect() {
  for (;;) {
    try {
      return await Promise.all(["v1/about", "examples"].map(async (path) => (await call(path)).json()));
    } catch {
      $("#abilities").textContent = "The server does not answer. Trying again…";
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

function describe() {
  const list = new Intl.ListFormat("en");
  const can = [
    `hears up to ${about.limits.seconds} s of speech`,
    about.reads && "reads typed turns",
    about.writes.length && `writes the ${list.format(about.writes.map((name) => name.replaceAll("_", " ")))}`,
    about.replies_aloud && "answers aloud",
  ];
  const memory = about.remembers ? `It remembers the last ${about.remembers} turns.` : "It answers each turn alone.";
  const origin = about.instruction === null ? "It knows only what it was trained on." : "It is for English, and can be wrong.";
  return `This model ${list.format(can.filter(Boolean))}. ${memory} ${origin}`;
}

function notify(message) {
  $("#notice").textContent = message;
  $("#notice").hidden = !message;
}

function send(values) {
  notify("");
  pauseRecordings();
  conversation.add(values);
}

function onTurn(wav, reachedLimit) {
  send({ recording: new File([wav], "Your recording", { type: wav.type }), isHandsFree: microphone.isHandsFree });
  if (reachedLimit) notify(`A turn can last ${about.limits.seconds} s, so this one was ended and sent.`);
}

function pauseRecordings(but) {
  for (const audio of document.querySelectorAll("audio")) if (audio !== but) audio.pause();
}

function showControls() {
  if (microphone.isTalking) pauseRecordings();
  conversation.setUserTalking(microphone.isTalking);
  const labels = { "#talk": ["Start talking", "Stop listening"], "#push": ["Hold to talk", "Recording…"] };
  for (const [selector, isOn] of [["#talk", microphone.isHandsFree], ["#push", microphone.isPushed]]) {
    write($(selector), labels[selector][Number(isOn)]);
    $(selector).classList.toggle("live", isOn);
    $(selector).style.setProperty("--level", isOn ? microphone.level.toFixed(1) : 0);
  }
  write($("#status"), status());
}

function status() {
  if ((microphone.isHandsFree || microphone.isPushed) && !microphone.isOpen) return "Opening the microphone…";
  if (microphone.isTalking) return `Hearing you: ${Math.floor(microphone.seconds)} of ${about.limits.seconds} s`;
  if (conversation.current) return `${progressOf(conversation.current, conversation)} A new turn interrupts it.`;
  return microphone.isHandsFree ? "Listening. Just talk." : "Ready. Press Start talking once, and talk.";
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function showTurns() {
  for (const [turn, view] of views) {
    if (!conversation.turns.includes(turn)) view.remove(), views.delete(turn);
  }
  for (const turn of conversation.turns) {
    if (!views.has(turn)) $("#turns").append(views.set(turn, new TurnView(turn, conversation)).get(turn).element);
    views.get(turn).render();
  }
  write($("#status"), status());
  views.get(conversation.current ?? followed)?.element.scrollIntoView({ block: "nearest" });
  followed = conversation.current;
}

function offerExamples() {
  const spoken = (input) => [input, () => call("v1/audio/speech", { input, response_format: "wav" })];
  const recorded = examples.map((name, number) => [name, () => call(`examples/${number}`)]);
  for (const [name, get] of recorded.length || !about.speaks ? recorded : STOCK_QUESTIONS.map(spoken)) {
    const button = $("#examples").appendChild(document.createElement("button"));
    button.textContent = name;
    button.onclick = async () => {
      button.disabled = true;
      try {
        send({ recording: new File([await (await get()).blob()], name, { type: "audio/wav" }) });
      } catch (error) {
        notify(`This example cannot be used: ${error.message}`);
      }
      button.disabled = false;
    };
  }
}

function press() {
  notify("");
  pressedAt = microphone.isPushed ? Infinity : performance.now();
  microphone.setPushed(!microphone.isPushed);
}

function release() {
  if (performance.now() - pressedAt > TAP && microphone.isOpen) microphone.setPushed(false);
  pressedAt = Infinity;
}

$("#talk").onclick = () => {
  notify("");
  microphone.setHandsFree(!microphone.isHandsFree);
};
$("#push").onpointerdown = (event) => {
  event.target.setPointerCapture(event.pointerId);
  press();
};
$("#push").onkeydown = (event) => [" ", "Enter"].includes(event.key) && !event.repeat ? press() : undefined;
$("#push").onpointerup = $("#push").onpointercancel = $("#push").onkeyup = release;
$("#push").oncontextmenu = (event) => event.preventDefault(); // a long touch would open it
$("#pick").onclick = () => $("#upload").click();
$("#upload").onchange = ({ target }) => {
  for (const recording of target.files) send({ recording });
  target.value = "";
};
$("#typing").onsubmit = (event) => {
  event.preventDefault();
  if ($("#typed").value.trim()) send({ transcript: $("#typed").value.trim() });
  $("#typed").value = "";
};
$("#restart").onclick = () => conversation.restart();
// One sound at a time.
$("#turns").addEventListener("play", ({ target }) => (conversation.stop(), pauseRecordings(target)), true);

document.title = `${about.name} · espnet-cot`;
$("#model").textContent = about.name;
$("#abilities").textContent = describe();
$("#typing").hidden = !about.reads;
offerExamples();
showTurns();
