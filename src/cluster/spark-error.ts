import { Failure } from '../runtime/failure.ts';

const LONGEST_CAUSE = 600;
const OVERFLOW = /OVERFLOW|NUMERIC_VALUE_OUT_OF_RANGE|NUMERIC_OUT_OF_SUPPORTED_RANGE|DECIMAL_PRECISION_EXCEEDS/;

/** A statement that Spark did not carry out. The message is the cause alone. */
export class SparkError extends Failure {
  /** Spark's name for the kind of error, such as `TABLE_OR_VIEW_NOT_FOUND`, or `''`. */
  readonly condition: string;

  constructor(readonly whole: string) {
    const named = [...whole.matchAll(/\[([A-Z][A-Z_0-9]{5,}(?:\.[A-Z_0-9]+)*)\] (.*)/g)];
    // A failed task or file is named first, and what made it fail after that.
    const [, condition = '', text = whole.trim().split('\n')[0]] =
      named.find(([, name]) => !/^(TASK_WRITE_FAILED|FAILED_READ_FILE.NO_HINT)/.test(name)) ?? named[0] ?? [];
    const cause = text
      .replace(/^(Error running query: |\[[A-Z_.0-9]+\] |[\w.$]+(Exception|Error): )+/, '')
      .replace(/\s*(SQLSTATE: |Use 'try_|Use `try_|If necessary set ).*/, '')
      .slice(0, LONGEST_CAUSE);
    if (condition === 'USER_RAISED_EXCEPTION') super('refused', cause);
    else if (OVERFLOW.test(condition) || /ArithmeticException: \w+ overflow/.test(whole))
      super('overflow', `overflow: ${cause}`, 'on a cluster an Int has 64 bits, and a Decimal 38 digits');
    else super('engine', `Spark says: ${cause}`);
    this.condition = condition;
  }
}
