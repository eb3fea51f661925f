import { ADAPTATION_RULES } from '../../src/plan/adapt/rules.ts';
import { DELTA_RULES } from '../../src/plan/maintain/maintenance.ts';
import { OPTIMISATIONS } from '../../src/plan/optimise/rules.ts';
import { type Rule, switchedOff } from '../../src/plan/rule.ts';
import { run } from './run.ts';

export const PLANNING_RULES: Rule[] = [
  ...new Set([OPTIMISATIONS, DELTA_RULES].flatMap((list) => Object.values(list).flat())),
];
export const OPTIONAL_RULES = [...PLANNING_RULES, ...ADAPTATION_RULES].filter(({ isRequired }) => !isRequired);

/** The tables that the examples of rules read, with nulls, ties and rows that have no partner or two. */
const EXAMPLE_TABLES = `
  table customers (id: Int key, region: String?, credit: Int);
  table orders (id: Int key, customer: Int?, qty: Int, price: Float, tags: String);
  table added (id: Int key, customer: Int?, qty: Int, price: Float, tags: String);
  insert into customers [{1, 'n', 4}, {2, 's', 1}, {3, null, 9}, {4, 'n', 1}];
  insert into orders [{1, 1, 2, 1e0, 'n,s'}, {2, 1, 2, 2e0, 's'}, {3, 2, 5, 3e0, ''}, {4, null, 1, 4e0, 'n'}];
  insert into added {9, 1, 2, 5e0, 's'};`;

const EXAMPLE_CHANGES = [
  'update orders o set qty = o.qty + o.id, customer = 3 where o.id > 2; delete from customers c where c.id = 2;',
  "insert into orders [{5, 1, 2, 5e0, 'n'}, {6, 4, 1, 6e0, ''}]; delete from orders o where o.id = 1;",
  'update customers c set credit = 2; delete from orders o where o.id > 3;',
  'delete from orders;',
];

export function switchOff(rules: readonly Rule[]): void {
  switchedOff.clear();
  for (const rule of rules) switchedOff.add(rule);
}

/** An explanation without the bytes in its summary, which follow how state is laid out. */
export function withoutBytes(text: string): string {
  return text.replace(/, [\d.]+ \w+ of its own$/m, '');
}

/** What `explain v` prints after the script, with some rules off. The view must also stay right under changes. */
export async function explained(script: string, off: readonly Rule[] = []): Promise<string> {
  switchOff(off);
  const changes = EXAMPLE_CHANGES.map((change) => `${change} verify;`).join(' ');
  const output = await run(`${EXAMPLE_TABLES} ${script} explain v; verify; ${changes}`).finally(() => switchOff([]));
  if (!/^".*"$/.test(output)) throw new Error(output);
  return withoutBytes(JSON.parse(output));
}

/** What the interpreter prints for the script, on the first rows and after each change. */
export async function interpreted(script: string): Promise<string[]> {
  const output = await run([EXAMPLE_TABLES, ...EXAMPLE_CHANGES].map((change) => `${change} ${script}`).join('\n'), {
    interpret: true,
  });
  if (/^error/m.test(output)) throw new Error(output);
  return output.split('\n');
}
