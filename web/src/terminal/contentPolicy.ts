import { nonce } from "../lib/nonce";

/**
 * xterm.js has no option for a content policy. It adds `style` elements, which need the nonce, and it colours text
 * through the `style` attribute, which the policy forbids although it allows the property of the same name.
 */
export function admitTerminalStyles(): void {
  const createElement = document.createElement.bind(document);
  Object.assign(document, {
    createElement(name: string, options?: ElementCreationOptions) {
      const element = createElement(name, options);
      if (name === "style") element.nonce = nonce;
      return element;
    },
  });
  HTMLSpanElement.prototype.setAttribute = function (this: HTMLSpanElement, name, value) {
    if (name === "style") this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
}
