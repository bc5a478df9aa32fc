// The server's OpenAI paths. A failure is an Error whose message is fit to show.

export class Offline extends Error {
  constructor() {
    super("The connection was lost. Your conversation is kept: run this turn again once it is back.");
  }
}

export async function call(path, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal };
  const address = new URL(path, location.origin + location.pathname); // with no credentials, which fetch refuses
  const response = await fetch(address, body ? post : {}).catch(lost);
  if (response.ok) return response;
  const { error } = await response.json().catch(lost);
  throw Object.assign(new Error(error.message), { code: error.code });
}

export async function* chunksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ; ) {
    const { value, done } = await reader.read().catch(lost);
    if (done) lost();
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
}

function lost() {
  throw new Offline();
}
