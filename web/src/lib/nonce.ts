/** The content policy admits a `style` element only with this value, which the server puts on the page's script. */
export const nonce = document.querySelector("script")?.nonce ?? "";
