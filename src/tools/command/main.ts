import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { description, version } from '../../../package.json';
import { stringToTimestamp } from '../../core/values/time-text.ts';
import type { Binding } from '../../language/checker/script.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import { logAsJson, logsJson, reportError, tell, USAGE_ERROR } from '../output/report.ts';

/** Each command is imported only once it is chosen, so that none pays for another's start-up. */
function commandLine(): Command {
  const program = new Command('iql')
    .description(`${description}.`)
    .version(version)
    .showHelpAfterError(!logsJson() && "Run 'iql --help' for usage.")
    // Unlike the streams themselves, the console ignores a closed pipe.
    .configureOutput({
      writeOut: (text) => console.log('%s', text.trimEnd()),
      writeErr: (text) => tell(text.trimEnd()),
      outputError: (text) => tell(text.trimEnd(), 'error', 'usage'),
    })
    .exitOverride();

  program
    .command('init')
    .summary('write a small project to start from')
    .description('Write a project into the folder. If that has data files, the project has a table for each.')
    .argument('[folder]', 'where to write it (default: the working directory)')
    .action(async (folder) => exitWith(await (await import('./init.ts')).init(folder)));

  program
    .command('run')
    .summary('run scripts and print their values')
    .description('Run the files, then the text of -e, as one run: if a statement fails, none takes effect.')
    .argument('[file...]', 'scripts or folders to run; - is standard input')
    .addOption(evalOption())
    .addOption(formatOption('how values are printed', ['table', 'json', 'csv']))
    .addOption(new Option('--formulas <treatment>', 'in CSV, put no apostrophe before formulas').choices(['keep']))
    .addOption(setOption())
    .addOption(dbOption())
    .addOption(nowOption())
    .addOption(
      new Option('--engine <address>', 'run on Spark, at hive2://host:port/database').conflicts(['db', 'interpret']),
    )
    .option('--dry-run', 'report what would change, and commit nothing')
    .addOption(interpretOption())
    .action(async (files, options, command: Command) => {
      if (files.length === 0 && !options.eval)
        command.error('error: nothing to run: give a file, a folder such as `.`, or -e <text>');
      exitWith(await (await import('./run.ts')).run(files, options));
    });

  program
    .command('test')
    .summary('list the tests, with their offending rows')
    .description('Run the files without committing, list every test, and fail if one of them does.')
    .argument('[file...]', 'scripts or folders to run first; - is standard input')
    .addOption(evalOption())
    .addOption(formatOption('how the tests are listed', ['text', 'json']))
    .addOption(setOption())
    .addOption(dbOption('start from this warehouse, which is left as it is'))
    .addOption(nowOption())
    .addOption(interpretOption())
    .action(async (files, options, command: Command) => {
      if (files.length === 0 && !options.eval && !options.db)
        command.error('error: nothing to test: give a file, a folder such as `.`, or --db <path>');
      exitWith(await (await import('./test.ts')).test(files, options));
    });

  program
    .command('check')
    .summary('report the mistakes in scripts without running them')
    .description('Report every mistake in each file, checked as a run of its own. Nothing is run.')
    .argument('<file...>', 'scripts or folders to check; - is standard input')
    .addOption(formatOption('how diagnostics are printed', ['text', 'json']))
    .addOption(dbOption('check against the declarations of this warehouse'))
    .addOption(setOption())
    .action(async (files, options) => exitWith(await (await import('./check.ts')).check(files, options)));

  program
    .command('repl')
    .summary('type statements and see their results; `iql` alone does the same')
    .description('Run each entry as it is typed. `:help` lists the commands and keys.')
    .argument('[file]', 'a script or folder to run first')
    .addOption(dbOption())
    .addOption(nowOption())
    .action(async (file, options) => exitWith(await (await import('./repl.ts')).repl(file, options)));

  program
    .command('watch')
    .summary('run a script, then follow its sources and its edits')
    .description('Run the file, then follow its sources and the file itself, and print each change to a view.')
    .argument('<file>', 'the script or folder')
    .addOption(formatOption('how values and changes are printed', ['table', 'json']))
    .addOption(setOption())
    .addOption(dbOption())
    .addOption(nowOption())
    .option('--all', 'begin with all the rows of every view, also of those that are stored')
    .action((file, options) => untilSignal(async (stop) => (await import('./watch.ts')).watch(file, options, stop)));

  program
    .command('serve')
    .summary('serve views, health and metrics over HTTP, and the explorer')
    .description(
      'Run the file, follow its sources and edits, and print the address. The key is IQL_KEY, or else new and in the address.',
    )
    .argument('[file]', 'a script or folder to run first')
    .addOption(dbOption())
    .addOption(nowOption())
    .option('--port <number>', 'the port to listen on (default: a free one)', portNumber)
    .option('--host <address>', 'the address to listen on; beyond loopback it needs IQL_KEY (default: 127.0.0.1)')
    .option(
      '--allow-host <name>',
      'a further name by which clients reach this server; may be repeated',
      (name, earlier: string[] = []) => [...earlier, name],
    )
    .action((file, options) => untilSignal(async (stop) => (await import('./serve.ts')).serve(file, options, stop)));

  program
    .command('dump')
    .summary("print a warehouse's declarations as a script")
    .description('Print the declarations of a stored warehouse as a script, without its rows.')
    .addOption(dbOption('the warehouse').makeOptionMandatory())
    .action(async (options) => exitWith(await (await import('./dump.ts')).dump(options)));

  program
    .command('backup')
    .summary('copy a warehouse, also while it is in use')
    .description("Write a stored warehouse's last commit to a new file. Readers and writers go on meanwhile.")
    .addOption(dbOption('the warehouse').makeOptionMandatory())
    .requiredOption('-o, --output <path>', 'the file to write, which must not exist')
    .action(async ({ db, output }) => (await import('../../warehouse/storage/backup.ts')).backUp(db, output));

  program
    .command('compact')
    .summary("give a warehouse's space back, and erase what was deleted")
    .description('Build a stored warehouse anew from its rows, so that no deleted value stays in its files.')
    .addOption(dbOption('the warehouse').makeOptionMandatory())
    .addOption(nowOption())
    .action(async (options) => exitWith(await (await import('./compact.ts')).compact(options)));

  program
    .command('fmt')
    .summary('lay scripts out in the standard way')
    .description('Rewrite each file in the standard layout.')
    .argument('<file...>', 'scripts or folders to rewrite; - formats standard input to standard output')
    .option('--check', 'change nothing, but fail if a file would change')
    .action(async (files, options) => exitWith(await (await import('./fmt.ts')).fmt(files, options)));

  program
    .command('compile')
    .summary("turn a script's tables and views into a standalone module, or SQL")
    .description('Write the tables and views as an ES module, or as setup.sql and refresh.sql. Tables start empty.')
    .argument('<file>', 'the script or folder')
    .requiredOption('-o, --output <path>', 'the module, with its types beside it; or the folder for SQL')
    .addOption(
      new Option('--target <target>', 'what to write').choices(['js', 'duckdb', 'postgres', 'spark']).default('js'),
    )
    .addOption(setOption())
    .action(async (file, options) => exitWith(await (await import('./compile.ts')).compile(file, options)));

  program
    .command('types')
    .summary("write the TypeScript types of a script's tables and views")
    .description('Write the types of the tables and views, for a program that uses the library. Nothing is run.')
    .argument('<file>', 'the script or folder')
    .requiredOption('-o, --output <path>', 'the file to write, such as schema.d.ts')
    .addOption(setOption())
    .action(async (file, options) => exitWith(await (await import('./types.ts')).types(file, options)));

  program
    .command('lsp')
    .summary('serve an editor, on standard input and output')
    .description('Run the language server on standard input and output. An editor starts this itself.')
    // Many clients pass these unasked.
    .addOption(new Option('--stdio').hideHelp())
    .addOption(new Option('--clientProcessId <id>').hideHelp())
    .action(async () => (await import('../lsp/server.ts')).serve(process.stdin, process.stdout));

  // `serve` starts this command for its slow queries, and speaks to it through the channel of `fork`.
  if (process.send)
    program
      .command('worker', { hidden: true })
      .action(async () => (await import('../explorer/workers/worker.ts')).work());

  for (const command of program.commands.filter((it) => !['repl', 'lsp'].includes(it.name())))
    command.addOption(
      new Option('--log <format>', 'how standard error is written').choices(['text', 'json']).default('text'),
    );

  return program;
}

/** This is settled before the arguments are parsed, so that a mistake in them is logged in the same way. */
function asksForJsonLog(args: string[]): boolean {
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const formats = options.flatMap((it, i) => (it === '--log' ? options[i + 1] : (/^--log=(.*)/.exec(it)?.[1] ?? [])));
  return formats.at(-1) === 'json';
}

function exitWith(status: number): void {
  process.exitCode = status;
}

async function untilSignal(command: (stop: AbortController) => Promise<number>): Promise<void> {
  exitWith(await (await import('./signals.ts')).untilSignal(command));
}

function formatOption(purpose: string, formats: string[]): Option {
  return new Option('--format <format>', purpose).choices(formats).default(formats[0]);
}

function evalOption(): Option {
  return new Option('-e, --eval <text>', 'statements to run after the files; may be repeated').argParser(
    (text, earlier: string[] = []) => [...earlier, text],
  );
}

function interpretOption(): Option {
  return new Option('--interpret', 'use the reference interpreter in place of the engine');
}

function dbOption(purpose = 'keep tables and views in this file, which the first write creates'): Option {
  return new Option('--db <path>', purpose).argParser((path) => {
    if (path === '') throw new InvalidArgumentError('The path is empty.');
    return path;
  });
}

function nowOption(): Option {
  return new Option('--now <timestamp>', 'the value of `now`, in place of the clock').argParser((text): TimeSource => {
    const time = stringToTimestamp(text);
    if (time === null) throw new InvalidArgumentError('Write a time such as 2024-01-31T09:30:00, or a day.');
    return () => time;
  });
}

function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('Write a number from 0 to 65535.');
  return Number(text);
}

function setOption(): Option {
  return new Option('--set <name=expr>', 'a let before the first file; may be repeated').argParser(
    (argument, earlier: Binding[] = []) => {
      const equals = argument.indexOf('=');
      const name = argument.slice(0, Math.max(0, equals)).trim();
      if (!name) throw new InvalidArgumentError('Write a name, = and an expression, such as least=10.');
      return [...earlier, { name, expression: { name: `--set ${name}`, text: argument.slice(equals + 1) } }];
    },
  );
}

function fail(error: unknown): void {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : USAGE_ERROR;
  else process.exitCode = reportError(error);
}

process.on('uncaughtException', (error) => {
  fail(error);
  process.exit();
});

const typed = process.argv.slice(2);
if (asksForJsonLog(typed)) logAsJson();
commandLine()
  .parseAsync(typed.length === 0 || /^--(db|now)\b/.test(typed[0]) ? ['repl', ...typed] : typed, { from: 'user' })
  .catch(fail);
