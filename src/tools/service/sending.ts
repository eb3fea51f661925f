import type { ServerResponse } from 'node:http';

const CHUNK_LENGTH = 1 << 16;

/** Makes the pieces no faster than the client takes them, and no more of them once it has gone. */
export async function send(response: ServerResponse, pieces: Iterable<string>): Promise<void> {
  let chunk = '';
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    await write(response, chunk);
    if (response.destroyed) return;
    chunk = '';
  }
  await write(response, chunk);
}

function write(response: ServerResponse, chunk: string): Promise<void> | undefined {
  if (response.destroyed || response.write(chunk)) return;
  return new Promise((resolve) => {
    const resume = () => {
      response.off('drain', resume).off('close', resume);
      resolve();
    };
    response.on('drain', resume).on('close', resume);
  });
}
