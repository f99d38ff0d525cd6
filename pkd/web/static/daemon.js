// Requests to the daemon. The token is kept in localStorage, which belongs to this port alone, unlike a cookie.

let offeredToken = null;

/** Take the token out of the link that `pkd ui` made, before it reaches a bookmark. */
export function takeTokenFromLink() {
  const token = location.hash.match(/^#token=(\w+)$/)?.[1];
  if (!token) return;
  offeredToken = token;
  history.replaceState(null, "", location.pathname + location.search);
}

export async function request(url, options = {}) {
  const offered = offeredToken;
  const headers = { Authorization: `Bearer ${offered ?? localStorage.token ?? ""}` };
  const response = await fetch(url, { ...options, headers });
  if (!offered) return response;
  offeredToken = null;
  // Any site can link here with a wrong token, and must not displace the right one.
  if (response.status === 401) return request(url, options);
  localStorage.token = offered;
  return response;
}

/** Each notice, until the daemon goes. */
export async function* notices() {
  const response = await request("/notices");
  if (!response.ok) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
