import loadHashes from './lazy/hashes.ts';

let library: ReturnType<typeof loadHashes> | undefined;

function digest(algorithm: 'md5' | 'sha256', text: string): string {
  library ??= loadHashes();
  return library.bytesToHex(library[algorithm](library.encoder.encode(text)));
}

export function md5(text: string): string {
  return digest('md5', text);
}

export function sha256(text: string): string {
  return digest('sha256', text);
}
