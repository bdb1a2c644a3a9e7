export const maxEditableSize = 2 << 20;

const byteOrderMark = "\uFEFF";

/** A file as the editor holds it, with what is needed to write the same bytes back. */
export interface TextFile {
  text: string;
  hasByteOrderMark: boolean;
  /** With "CRLF", `text` has plain line feeds. With "mixed", it keeps each carriage return as a character. */
  lineEnds: "LF" | "CRLF" | "mixed";
}

/** Returns nothing unless the bytes are UTF-8 text. */
export function decodeText(bytes: Uint8Array): TextFile | undefined {
  if (bytes.includes(0)) return undefined;
  let whole: string;
  try {
    whole = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
  const hasByteOrderMark = whole.startsWith(byteOrderMark);
  const text = hasByteOrderMark ? whole.slice(1) : whole;
  if (!text.includes("\r")) return { text, hasByteOrderMark, lineEnds: "LF" };
  if (/\r(?!\n)|(?<!\r)\n/.test(text)) return { text, hasByteOrderMark, lineEnds: "mixed" };
  return { text: text.replaceAll("\r\n", "\n"), hasByteOrderMark, lineEnds: "CRLF" };
}

export function encodeText({ text, hasByteOrderMark, lineEnds }: TextFile): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(
    (hasByteOrderMark ? byteOrderMark : "") + (lineEnds === "CRLF" ? text.replaceAll("\n", "\r\n") : text),
  );
}

export function sameBytes(one: Uint8Array, other: Uint8Array): boolean {
  return one.length === other.length && one.every((byte, index) => byte === other[index]);
}
