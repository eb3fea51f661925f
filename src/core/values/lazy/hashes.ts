import { md5 } from '@noble/hashes/legacy.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';

export default () => ({ md5, sha256, bytesToHex, encoder: new TextEncoder() });
