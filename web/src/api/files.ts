import { hasStatus, pieces, request, requestJson, type RequestOptions } from "./client";

export interface Entry {
  name: string;
  path: string;
  type?: string;
  size?: string;
  modifiedTime?: string;
  symlinkTarget?: string;
}

export function isFolder(entry: Entry): boolean {
  return entry.type === "FILE_TYPE_DIRECTORY";
}

/** The files of a running sandbox, through E2B's routes. A relative path starts at the workspace. */
export class SandboxFiles {
  constructor(readonly sandbox: string) {}

  async list(path: string, signal?: AbortSignal): Promise<Entry[]> {
    return (await this.call<{ entries?: Entry[] }>("ListDir", { path, depth: 1 }, signal)).entries ?? [];
  }

  async stat(path: string, signal?: AbortSignal): Promise<Entry> {
    return (await this.call<{ entry: Entry }>("Stat", { path }, signal)).entry;
  }

  async exists(path: string): Promise<boolean> {
    try {
      await this.stat(path);
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }

  async makeFolder(path: string): Promise<void> {
    await this.call("MakeDir", { path });
  }

  async move(source: string, destination: string): Promise<void> {
    await this.call("Move", { source, destination });
  }

  async remove(path: string): Promise<void> {
    await this.call("Remove", { path });
  }

  async readAll(path: string): Promise<Blob> {
    return (await request("GET", "/files", this.options({ query: { path } }))).blob();
  }

  /** Returns nothing if the file has more than `limit` bytes. */
  async read(path: string, limit: number): Promise<Uint8Array<ArrayBuffer> | undefined> {
    const bytes = new Uint8Array(limit);
    let length = 0;
    for await (const piece of pieces(await request("GET", "/files", this.options({ query: { path } })))) {
      if (length + piece.length > limit) return undefined;
      bytes.set(piece, length);
      length += piece.length;
    }
    return bytes.slice(0, length);
  }

  async write(path: string, body: Blob): Promise<void> {
    await request("POST", "/files", this.options({ query: { path }, body }));
  }

  private call<T>(method: string, json: object, signal?: AbortSignal): Promise<T> {
    return requestJson("POST", `/filesystem.Filesystem/${method}`, this.options({ json, signal }));
  }

  private options(options: RequestOptions): RequestOptions {
    return { ...options, headers: { "E2b-Sandbox-Id": this.sandbox } };
  }
}
