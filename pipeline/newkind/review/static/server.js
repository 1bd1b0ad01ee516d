// Talking to the server. Addresses are relative, so each one carries the token.

import { $, h } from "./dom.js";

export class Offline extends Error {}
export class Refusal extends Error {}

export async function api(name, args = {}) {
  let response;
  try {
    response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(args) });
  } catch {
    response = null;
  }
  // 403: the app was started again on this port, with another token.
  $("#offline").hidden = Boolean(response && response.status !== 403);
  if (!$("#offline").hidden) throw new Offline();
  const fault = { error: "Something went wrong. The terminal that runs the app says what." };
  const answer = await response.json().catch(() => fault);
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}

export const imageUrl = (id, size = "small") => `image/${size}/${id}`;

/** An image that gives way to its sample's name when there is no picture to show. */
export function picture(id, size, properties = {}) {
  const image = h("img", { alt: "", draggable: false, src: imageUrl(id, size), ...properties });
  image.onerror = async () => {
    const name = h("span.missing", {});
    image.replaceWith(name);
    name.textContent = (await api("guesses", { ids: [id] })).file;
  };
  return image;
}
