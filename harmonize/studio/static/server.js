// HTTP requests. All color processing runs on the server.

/** The status of an error in the options or strokes, as opposed to the image file. */
export const INVALID_EDIT_STATUS = 422;

export async function sendRequest(path, body) {
  const response = await fetch(path, body && { method: "POST", body }).catch(() => {
    throw new Error("The server is not responding. Restart harmonize studio.");
  });
  if (!response.ok)
    throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export const getMetadata = (response) => JSON.parse(response.headers.get("X-Metadata"));

export async function decodeImage(response) {
  return { ...getMetadata(response), image: await createImageBitmap(await response.blob()) };
}

export const fetchJson = async (path, body) => (await sendRequest(path, body)).json();

export const uploadFile = (kind, file) =>
  fetchJson(`/${kind}?${new URLSearchParams({ name: file.name })}`, file);
