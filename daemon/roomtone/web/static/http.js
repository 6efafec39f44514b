// HTTP requests to the roomtone server.

const ACCESS_DENIED_STATUSES = [401, 403];

/** Return the response, or throw an Error with the response's body as message and its `status`. */
export async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw Error("The recorder is unreachable.");
  });
  // Reloading removes the diary from the screen, and shows the sign-in page.
  if (ACCESS_DENIED_STATUSES.includes(response.status)) location.reload();
  if (response.ok) return response;
  throw Object.assign(Error(await response.text()), { status: response.status });
}

export const fetchText = async (url) => (await sendRequest(url)).text();

export const parseHtml = (html) => new DOMParser().parseFromString(html, "text/html");
