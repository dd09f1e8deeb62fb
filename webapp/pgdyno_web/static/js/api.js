// Calls the API. The token stays in this origin's storage, which no other port or site can read.

const KEY = "pgdyno-token";
export const token = {
  get: () => localStorage.getItem(KEY),
  set: (value) => localStorage.setItem(KEY, value),
  forget: () => localStorage.removeItem(KEY),
};

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error);
    Object.assign(this, { status, answer, line: answer.line });
  }
}

export async function call(path, { method = "GET", body, bearer = method !== "GET" && token.get() } = {}) {
  const isJson = body && !(body instanceof FormData);
  const headers = { ...(bearer && { Authorization: `Bearer ${bearer}` }), ...(isJson && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Refusal(0, { error: "The dashboard does not answer. Is `pgdyno serve` running?" });
  });
  const answer = response.headers.get("Content-Type") === "application/json" ? await response.json() : { error: await response.text() };
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}
