// The token travels in a header and never in a cookie, which any other port on this host would be sent too.

const KEY = "stereoface-token";
const SILENCE_MS = 5000;

export const token = {
  get: () => localStorage.getItem(KEY),
  set: (value) => localStorage.setItem(KEY, value.replace(/[^\w-]/g, "")),
  forget: () => localStorage.removeItem(KEY),
};

async function request(method, path, body, signal) {
  const headers = { Authorization: `Bearer ${token.get()}`, ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(`/api/${path}`, { method, headers, signal, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The door does not answer. Check that the service is running.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function call(method, path, body) {
  const response = await request(method, path, body);
  return response.status === 204 ? null : response.json();
}

export async function save(path, name) {
  const href = URL.createObjectURL(await (await request("GET", path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

/** The newest of the server-sent events that have come, each time one is wanted. EventSource cannot send a header. */
export async function* newest(path, controller) {
  let silence = setTimeout(() => controller.abort(), SILENCE_MS);
  try {
    const response = await request("GET", path, undefined, controller.signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      clearTimeout(silence);
      silence = setTimeout(() => controller.abort(), SILENCE_MS);
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      const last = lines.findLast((line) => line.startsWith("data: "));
      if (last) yield JSON.parse(last.slice(6));
    }
  } finally {
    clearTimeout(silence);
    controller.abort();
  }
}
