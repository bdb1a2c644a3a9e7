import { serverReachable, token, tokenRefused } from "./session";

export class ApiError extends Error {
  /** The status is 0 if no answer came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface RequestOptions {
  query?: Record<string, string | number | undefined>;
  headers?: Record<string, string>;
  json?: object;
  body?: Blob;
  signal?: AbortSignal;
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

/** A template tag that makes each value one segment of the path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function withQuery(target: string, query: RequestOptions["query"] = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return pairs.length ? `${target}?${pairs.join("&")}` : target;
}

async function errorOf(response: Response): Promise<ApiError> {
  const body = (await response.json().catch(() => null)) as { message?: string } | null;
  return new ApiError(response.status, body?.message ?? `the server answered with status ${response.status}`);
}

/** Throws an ApiError unless the answer is a success. */
export async function request(method: string, target: string, options: RequestOptions = {}): Promise<Response> {
  const { json, body, signal } = options;
  const headers: Record<string, string> = {
    "X-API-Key": token.value ?? "",
    ...((json ?? body) && { "Content-Type": json ? "application/json" : "application/octet-stream" }),
    ...options.headers,
  };
  let response: Response;
  try {
    response = await fetch(withQuery(target, options.query), {
      method,
      headers,
      signal,
      body: json ? JSON.stringify(json) : body,
      cache: "no-store",
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    // A server that refuses an upload may close the connection before the browser reads the answer.
    if (body)
      throw new ApiError(0, "the upload was cut off; the file may be too large, or the server may have stopped");
    serverReachable.set(false);
    throw new ApiError(0, "the server does not answer");
  }
  serverReachable.set(true);
  if (response.status === 401 && headers["X-API-Key"] === token.value) tokenRefused.set(true);
  if (!response.ok) throw await errorOf(response);
  return response;
}

export async function requestJson<T>(method: string, target: string, options?: RequestOptions): Promise<T> {
  return (await (await request(method, target, options)).json()) as T;
}

export async function* pieces(response: Response): AsyncGenerator<Uint8Array<ArrayBuffer>> {
  const reader = response.body?.getReader();
  if (!reader) return;
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) yield piece.value;
  } finally {
    await reader.cancel().catch(() => undefined);
  }
}

export function openSocket(target: string, query: RequestOptions["query"]): WebSocket {
  const url = new URL(withQuery(target, query), location.href);
  url.protocol = url.protocol.replace("http", "ws");
  // A subprotocol's name may not have parentheses, which encodeURIComponent leaves alone.
  const encoded = encodeURIComponent(token.value ?? "")
    .replaceAll("(", "%28")
    .replaceAll(")", "%29");
  const socket = new WebSocket(url, ["hive", `token.${encoded}`]);
  socket.binaryType = "arraybuffer";
  return socket;
}
