// The page's data: zlib streams in base64, each unpacked when a view first needs it.

/** @param {string} name */
function blobElement(name) {
  return document.getElementById(`blob-${name}`);
}

/**
 * Detail that did not fit into the page has a name but no blob.
 * @param {string} name
 */
export function hasBlob(name) {
  return blobElement(name) !== null;
}

/** @param {string} name */
export async function inflate(name) {
  const packed = atob(blobElement(name)?.textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {string} name */
export async function inflateText(name) {
  return new TextDecoder().decode(await inflate(name));
}

/** Reads LEB128 numbers, one after the other. */
export class Numbers {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  next() {
    let byte = this.#bytes[this.#at++];
    let value = byte & 127;
    // Shifts would cut times to 32 bits.
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.#bytes[this.#at++];
      value += (byte & 127) * scale;
    }
    return value;
  }

  /** A number whose lowest bit is its sign. */
  signed() {
    const value = this.next();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  /**
   * @template {Float64Array | Uint8Array} T
   * @param {T} column
   */
  fill(column) {
    for (let at = 0; at < column.length; at++) column[at] = this.next();
    return column;
  }
}
