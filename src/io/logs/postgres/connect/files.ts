// libpq's service file and password file.

import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { isMissing } from '../../../errors.ts';
import type { Account } from './account.ts';
import { isParameter, type Values } from './parameters.ts';
import { Problem } from './problem.ts';

const SYSTEM_SERVICES = '/etc/postgresql-common';
const FIELD = String.raw`((?:\\.|[^\\:])*)`;
const PASSWORD_LINE = new RegExp(`^${Array(4).fill(FIELD).join(':')}:((?:\\\\.?|[^\\\\:])*)`);

/** Undefined if there is no such file. `title` names it in a message. */
export function readIfThere(file: string, title: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw new Problem(`${title} cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}

/** The user's own file is searched first, and then the system's. */
export function serviceValues(service: string, { env, serviceFile }: Account): Values {
  const files = [env.PGSERVICEFILE ?? serviceFile, path.join(env.PGSYSCONFDIR ?? SYSTEM_SERVICES, 'pg_service.conf')];
  for (const file of files) {
    const text = readIfThere(file, `the service file ${file}`)?.toString();
    if (text === undefined && file === env.PGSERVICEFILE) throw new Problem('the file in PGSERVICEFILE is missing');
    const lines = (text ?? '').split('\n').map((line) => line.trim());
    const start = lines.findIndex((line) => line.startsWith(`[${service}]`));
    if (start >= 0) return sectionValues(lines, start + 1, file);
  }
  throw new Problem('no service file defines the service that `service` or PGSERVICE names');
}

function sectionValues(lines: readonly string[], start: number, file: string): Values {
  const values: Values = {};
  for (let i = start; i < lines.length && !lines[i].startsWith('['); i++) {
    if (lines[i] === '' || lines[i].startsWith('#')) continue;
    if (lines[i].startsWith('ldap')) throw new Problem(`${file}:${i + 1}: iql cannot look up a service by LDAP`);
    const [, name = '', value] = /^(.*?)=(.*)$/s.exec(lines[i]) ?? [];
    if (!isParameter(name) || name === 'service')
      throw new Problem(`${file}:${i + 1}: the line is not a connection parameter, an \`=\` and a value`);
    values[name] ??= value;
  }
  return values;
}

/** `key` is the host, port, database and user. The first line that matches it gives the password. */
export function filedPassword(file: string, key: readonly string[]): string {
  const text = readIfThere(file, 'the password file')?.toString();
  if (text !== undefined && process.platform !== 'win32' && statSync(file).mode & 0o077)
    throw new Problem('the server wants a password, and others may read the password file', 'run `chmod 600` on it');
  const unescaped = (field: string) => field.replace(/\\(.)/g, '$1');
  const entry = (text ?? '')
    .split(/(?<!\r)\r*\n/)
    .map((line) => (line.startsWith('#') ? undefined : PASSWORD_LINE.exec(line)?.slice(1)))
    .find((fields) => fields && key.every((part, i) => fields[i] === '*' || unescaped(fields[i]) === part));
  if (!entry?.[4]) throw new Problem('the server wants a password');
  return unescaped(entry[4]);
}
