// Calls to the daemon. A request is {job, parts: {name: File}, options: URLSearchParams, output}.

// Relative to the page, so that it works under a proxy's prefix too.
const locate = (path) => new URL(path, location.origin + location.pathname);

export function urlOf({ job, options }) {
  const url = locate(`v1/${job}`);
  url.search = String(options).replaceAll("%2C", ",");
  return url.href;
}

// In milliseconds, without the upload and the wait for a worker.
export function timeTaken(response) {
  const stages = response.headers.get("Server-Timing")?.matchAll(/(\w+);dur=([\d.]+)/g) ?? [];
  return [...stages]
    .filter(([, name]) => name !== "upload" && name !== "queue")
    .reduce((sum, [, , time]) => sum + Number(time), 0);
}

export class Api {
  constructor(token, signal) {
    this.headers = token ? { Authorization: `Bearer ${token}` } : {};
    this.signal = signal;
  }

  async models() {
    const response = await this.#fetch(locate("v1/models"));
    return (await response.json()).models;
  }

  send(request) {
    const body = new FormData();
    for (const [name, file] of Object.entries(request.parts)) body.append(name, file);
    return this.#fetch(urlOf(request), { method: "POST", body });
  }

  async #fetch(url, settings) {
    const response = await fetch(url, { ...settings, headers: this.headers, signal: this.signal })
      .catch((cause) => {
        throw new Error(`The daemon gave no answer: ${cause.message}`);
      });
    if (response.ok) return response;
    // A proxy's error is no problem document.
    const problem = await response.json().catch(() => ({}));
    const words = problem.detail ?? `HTTP ${response.status} ${response.statusText}`;
    throw Object.assign(new Error(words), { wantsToken: response.status === 401 });
  }
}

// A form's "Other options", under those that the view itself sets.
export function optionsOf(form, settings) {
  const typed = new URLSearchParams(form.elements.other.value.trim());
  for (const [name, value] of Object.entries(settings)) {
    if (value !== "") typed.set(name, value);
  }
  return typed;
}
