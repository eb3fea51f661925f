import { paint } from '../../core/diagnostics/display.ts';
import { closestName } from '../../core/diagnostics/suggest.ts';
import { Failure } from '../../core/values/failure.ts';
import type { ScriptFile } from '../../language/checker/script.ts';
import { includedScript } from '../../warehouse/script-files.ts';
import { docLines, tableListing, testListing, typeLine, viewListing } from './describe.ts';
import type { Shell } from './shell.ts';

interface Command {
  readonly name: string;
  /** The name of its argument, in brackets if that may be left out. */
  readonly parameter?: string;
  readonly summary: string;
  run(shell: Shell, argument: ScriptFile): void | Promise<void>;
}

export const COMMANDS: readonly Command[] = [
  { name: 'help', summary: 'show the commands and keys', run: (shell) => shell.print(helpLines(shell)) },
  {
    name: 'type',
    parameter: 'EXPRESSION',
    summary: 'show its type, without running it',
    run: (shell, argument) => shell.print([typeLine(argument, shell.warehouse.catalog)]),
  },
  {
    name: 'doc',
    parameter: '[NAME]',
    summary: 'describe a function, table or view; alone, list the library',
    run: (shell, { text }) => shell.describe(() => docLines(text, shell.warehouse, shell.appearance)),
  },
  {
    name: 'tables',
    summary: 'list the tables, with their sizes and columns',
    run: (shell) => shell.describe(() => tableListing(shell.warehouse, shell.appearance)),
  },
  {
    name: 'views',
    summary: 'list the views, with their sizes and types',
    run: (shell) => shell.describe(() => viewListing(shell.warehouse, shell.appearance)),
  },
  {
    name: 'tests',
    summary: 'list the tests, with their failures',
    run: (shell) => shell.describe(() => testListing(shell.warehouse, shell.appearance)),
  },
  {
    name: 'load',
    parameter: 'FILE',
    summary: 'run a script as one entry',
    run: (shell, { text }) => shell.run(includedScript(text.replace(/^(['"])(.*)\1;?$/, '$2'), '.')),
  },
  { name: 'time', parameter: '[on|off|ENTRY]', summary: 'show how long every entry takes, or this one', run: time },
  {
    name: 'quit',
    summary: 'leave; so does Ctrl-D',
    run: (shell) => {
      shell.hasQuit = true;
    },
  },
];

const KEYS = [
  ['Enter', 'run the entry if it is complete, else begin a new line'],
  ['Alt-Enter', 'begin a new line'],
  ['Tab', 'complete; again for the next choice'],
  ['Up, Down', 'move between lines, then through earlier entries'],
  ['Ctrl-R', 'search earlier entries'],
  ['Ctrl-C', 'discard the entry, or stop and undo it while it runs'],
];

/** A command may be cut short to any start that no other has, and may end in `;`. */
export function findCommand(typed: string): Pick<Command, 'run'> {
  const wanted = typed.replace(/;$/, '');
  const found = COMMANDS.filter(({ name }) => name.startsWith(wanted));
  if (found.length !== 1) {
    const closest = closestName(
      wanted,
      COMMANDS.map(({ name }) => name),
    );
    const hint = closest ? `did you mean \`:${closest}\`?` : '`:help` lists the commands';
    throw new Failure('unknown-command', `there is no command \`:${wanted}\``, hint);
  }
  const [command] = found;
  const { name, parameter } = command;
  return {
    run(shell, argument) {
      if (parameter ? argument.text === '' && !parameter.startsWith('[') : argument.text !== '') {
        const message = `\`:${name}\` ${parameter ? 'needs an' : 'takes no'} argument`;
        throw new Failure('wrong-command', message, `write \`${usage(command)}\``);
      }
      return command.run(shell, argument);
    },
  };
}

function usage({ name, parameter }: Command): string {
  return `:${name} ${parameter ?? ''}`.trimEnd();
}

function time(shell: Shell, argument: ScriptFile): void | Promise<void> {
  const { text } = argument;
  if (!['', 'on', 'off'].includes(text)) return shell.run(argument, true);
  shell.showsTimes = text === '' ? !shell.showsTimes : text === 'on';
  shell.remark(`Timing is ${shell.showsTimes ? 'on' : 'off'}.`);
}

function helpLines({ appearance }: Shell): string[] {
  const commands = COMMANDS.map((command) => [usage(command), command.summary]);
  const width = Math.max(...commands.map(([term]) => term.length));
  const line = ([term, meaning]: string[]) => `${paint(appearance, 'strong', term.padEnd(width))} ${meaning}`;
  return [
    'End a statement with `;`. An expression needs none.',
    'Entries from `begin;` to `commit;` or `rollback;` are one run.',
    '`explain missing v (field: value);` says why a view has no such row.',
    '',
    ...commands.map(line),
    '',
    ...KEYS.map(line),
  ];
}
