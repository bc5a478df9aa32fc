// The settings' dialog. A bad value is told by the name that the visitor sees.

const dialog = document.querySelector("#settings");
const form = dialog.querySelector("form");
const fault = document.querySelector("#settings-fault");
const VOICES = { default: "The model's", caller: "My own" };
const SAMPLING = {
  temperature: { label: "temperature", min: 0, max: 2, step: "any" },
  top_k: { label: "top-k", min: 0, max: 100000, step: 1 },
  top_p: { label: "top-p", min: 0, max: 1, step: "any" },
};

export class Settings {
  #numbers = {}; // the inputs, by group and name
  #needs = {};

  constructor(about, microphone) {
    const { voice, instruction } = form.elements;
    voice.append(...about.chat_voices.map((name) => new Option(VOICES[name] ?? name, name)));
    voice.parentElement.hidden = voice.length < 2;
    instruction.value = about.instruction ?? "";
    instruction.parentElement.hidden = about.instruction === null || Object.keys(about.needs).length > 0;
    for (const [name, text] of Object.entries(about.needs)) {
      this.#needs[name] = field("#needs", capitalised(name), { required: true, defaultValue: text });
    }
    for (const group of ["reply", "speech"].filter((name) => about.sampling[name])) {
      this.#numbers[group] = {};
      for (const [name, { label, ...range }] of Object.entries(SAMPLING)) {
        this.#numbers[group][name] = number(`${capitalised(group)} ${label}`, range, about.sampling[group][name]);
      }
    }
    const seed = number("Seed", { min: 0, max: 999999999, step: 1 }, about.sampling.seed);
    this.#numbers.reply = { ...this.#numbers.reply, seed };
    const pause = number("Pause that ends a turn, in seconds", { min: 0.3, max: 5, step: "any" }, microphone.pause);
    pause.onchange = () => pause.validity.valid && (microphone.pause = pause.valueAsNumber);
    form.oninput = showFault;
    form.onsubmit = (event) => showFault() && event.preventDefault();
    document.querySelector("#open-settings").onclick = () => dialog.showModal();
    if (showFault()) dialog.showModal();
  }

  // As fields of a request.
  read() {
    const message = showFault();
    if (message) throw new Error(`${message} Correct it under Settings, and run this turn again.`);
    const { voice, instruction } = form.elements;
    const changed = (inputs = {}) => Object.entries(inputs).filter(([, input]) => input.value !== input.defaultValue);
    const numbers = (inputs) => Object.fromEntries(changed(inputs).map(([name, input]) => [name, input.valueAsNumber]));
    return {
      ...numbers(this.#numbers.reply),
      speech: numbers(this.#numbers.speech),
      voice: voice.value,
      system: instruction.parentElement.hidden ? "" : instruction.value,
      given: Object.fromEntries(Object.entries(this.#needs).map(([name, input]) => [name, input.value])),
    };
  }
}

function showFault() {
  const inputs = [...form.querySelectorAll("input")];
  // The model's own setting stands, even outside the usual range.
  const bad = inputs.find((input) => !input.validity.valid && (!input.value || input.value !== input.defaultValue));
  for (const input of inputs) input.ariaInvalid = input === bad;
  const kind = bad?.step === "1" ? "a whole number" : "a number";
  const wanted = bad?.type === "number" ? `${kind} from ${bad.min} to ${bad.max}` : "filled in for this model";
  fault.hidden = !bad;
  return (fault.textContent = bad ? `${bad.parentElement.textContent} must be ${wanted}.` : "");
}

function number(label, range, defaultValue) {
  return field("#numbers", label, { type: "number", required: true, ...range, defaultValue });
}

function field(parent, text, properties) {
  const [label, input] = ["label", "input"].map((tag) => document.createElement(tag));
  label.append(text, Object.assign(input, properties));
  document.querySelector(parent).append(label);
  return input;
}

function capitalised(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}
