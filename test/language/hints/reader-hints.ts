// Finds, in the readers' source, each piece of advice that offers an option or a declaration in backticks.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { transformSync } from 'esbuild';
import { parseAst } from 'vitest/node';
import { projectRoot } from '../../support/folder.ts';

/** Stands for what a template fills in. */
const HOLE = '…';
const OFFER = /`(?:with \()?[a-z…]+: |`…`|\b(?:option|add|which:) …/;
/** A database's server gives its advice in SQL, which test/io/postgres follows. */
const NO_READER = /^(writers|destinations|logs\/postgres)\//;

export interface Advice {
  readonly file: string;
  readonly text: string;
  readonly pattern: RegExp;
}

/** The parts of a hint, each of which is one way out. */
export function clausesOf(hint: string): string[] {
  return hint.split('; ');
}

export function adviceInReaders(): Advice[] {
  const folder = path.join(projectRoot, 'src/io');
  const files = readdirSync(folder, { recursive: true }).filter(
    (file) => file.endsWith('.ts') && !NO_READER.test(file),
  );
  return files.flatMap((file) => {
    const { code } = transformSync(readFileSync(path.join(folder, file), 'utf8'), { loader: 'ts' });
    const offers = [...textsIn(parseAst(code))].flatMap(clausesOf).filter((text) => OFFER.test(text));
    return offers.map((text) => ({ file, text, pattern: patternOf(text) }));
  });
}

function* textsIn(node): Iterable<string> {
  if (node?.type === 'Literal' && typeof node.value === 'string') yield node.value;
  if (node?.type === 'TemplateLiteral') yield node.quasis.map(({ value }) => value.cooked).join(HOLE);
  if (typeof node === 'object' && node !== null) for (const child of Object.values(node)) yield* textsIn(child);
}

function patternOf(text: string): RegExp {
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(HOLE, '.*'));
}
