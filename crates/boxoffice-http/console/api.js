// Calls to the service that served this page.

const TOKEN_KEY = "boxoffice.token";
const PATIENCE_MS = 15_000;

/** An answer that is not a success. Its status is 0 if none came. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} secret */
  set: (secret) => sessionStorage.setItem(TOKEN_KEY, secret),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/**
 * The path of a campaign, or of something in it. A browser would drop a bare `.` or `..`.
 * @param {string[]} segments
 */
export function campaignPath(...segments) {
  const encoded = segments.map((id) => (/^\.\.?$/.test(id) ? `%FF${id}` : encodeURIComponent(id)));
  return `campaigns/${encoded.join("/")}`;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const secret = token.get();
  let response;
  let answer;
  try {
    response = await fetch(`v1/${path}`, {
      method,
      headers: secret ? { authorization: `Bearer ${secret}` } : {},
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json();
  } catch {
    throw new Problem(0, "the service does not answer");
  }
  if (!response.ok) throw new Problem(response.status, answer.detail);
  return answer;
}

/** @param {unknown} error */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
