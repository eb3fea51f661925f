// Compiles the functions of src/engine/vectors/kernels.ts to WebAssembly, for the build and for the tests.
//
// It knows only what those use, and fails on anything else. A `number` parameter, a result and an element of an `Int32Array`
// are 32-bit integers, whose arithmetic wraps. An element of a `Float64Array` and a constant of the file are doubles, and so
// is what is computed from one. A variable has the type of its first value, and `x >>> 0` makes a comparison unsigned.
// An array is passed as its address and its length.
import { parseAst } from 'rolldown/parseAst';

export const KERNELS = /engine.vectors.kernels\.ts$/;

const [I32, F64, VOID] = [0x7f, 0x7c, 0x40];
const [LOOP, IF, ELSE, END, BR_IF, RETURN] = [0x03, 0x04, 0x05, 0x0b, 0x0d, 0x0f];
const [GET, SET, INT, DOUBLE, ABS, TO_DOUBLE, TO_INT] = [0x20, 0x21, 0x41, 0x44, 0x99, 0xb7, [0xfc, 2]];
const ARRAYS = {
  Int32Array: { type: I32, shift: 2, load: 0x28, store: 0x36 },
  Float64Array: { type: F64, shift: 3, load: 0x2b, store: 0x39 },
};
/** The instructions for integers and for doubles. */
const ARITHMETIC = { '+': [0x6a, 0xa0], '-': [0x6b, 0xa1], '*': [0x6c, 0xa2] };
const BITWISE = { '&': 0x71, '|': 0x72, '^': 0x73, '<<': 0x74, '>>': 0x75, '>>>': 0x76 };
/** For integers, for doubles and for unsigned integers. */
const COMPARISONS = {
  '===': [0x46, 0x61, 0x46],
  '!==': [0x47, 0x62, 0x47],
  '<': [0x48, 0x63, 0x49],
  '>': [0x4a, 0x64, 0x4b],
  '<=': [0x4c, 0x65, 0x4d],
  '>=': [0x4e, 0x66, 0x4f],
};

/** Signed LEB128. For a number that is not negative, it is also an unsigned one. */
function leb(number) {
  const [low, rest] = [number & 0x7f, number >> 7];
  return rest === (low & 0x40 ? -1 : 0) ? [low] : [low | 0x80, ...leb(rest)];
}

const bytesOf = (code) => code.flat(Infinity);
const sized = (code) => [leb(bytesOf(code).length), code];
const list = (items) => [leb(items.length), items];
const text = (name) => sized([...Buffer.from(name)]);
const int = (...code) => ({ type: I32, code });
const double = (...code) => ({ type: F64, code });
const asDouble = ({ type, code }) => (type === F64 ? code : [code, TO_DOUBLE]);

class FunctionCompiler {
  /** The local of each name, with its `type` or the kind of its `array`. */
  names = new Map();
  locals = [];

  /** Every function has `arity` parameters, so that V8 needs only one way to call them. */
  constructor({ id, params }, arity, constants) {
    Object.assign(this, { name: id.name, arity, constants });
    let local = 0;
    for (const param of params) {
      const array = arrayOf(param);
      this.names.set(param.name, array ? { local, array } : { local, type: I32 });
      local += array ? 2 : 1;
    }
  }

  body(block) {
    const code = [this.statement(block), INT, 0, END];
    return sized([list(this.locals.map((type) => [1, type])), code]);
  }

  refuse(node) {
    throw new Error(`The kernel ${this.name} has a ${node.type} that cannot be compiled, at character ${node.start}.`);
  }

  statement(node) {
    switch (node.type) {
      case 'BlockStatement':
        return node.body.map((it) => this.statement(it));
      case 'ExpressionStatement':
        return this.statement(node.expression);
      case 'VariableDeclaration':
        return node.declarations.map(({ id, init }) => {
          if (this.names.has(id.name)) this.refuse(id);
          const { type, code } = this.value(init);
          const local = this.arity + this.locals.push(type) - 1;
          this.names.set(id.name, { local, type });
          return [code, SET, leb(local)];
        });
      case 'UpdateExpression':
        return this.assign(node.argument, this.binary(node.operator[0], node.argument, { type: 'Literal', value: 1 }));
      case 'AssignmentExpression': {
        const { left, operator, right } = node;
        return this.assign(
          left,
          operator === '=' ? this.value(right) : this.binary(operator.slice(0, -1), left, right),
        );
      }
      case 'IfStatement': {
        const otherwise = node.alternate ? [ELSE, this.statement(node.alternate)] : [];
        return [this.integer(node.test), IF, VOID, this.statement(node.consequent), otherwise, END];
      }
      case 'ForStatement':
      case 'WhileStatement': {
        const start = [node.init ? this.statement(node.init) : [], this.integer(node.test), IF, VOID, LOOP, VOID];
        const turn = [this.statement(node.body), node.update ? this.statement(node.update) : []];
        return [start, turn, this.integer(node.test), BR_IF, 0, END, END];
      }
      case 'ReturnStatement':
        return [this.integer(node.argument), RETURN];
      default:
        return this.refuse(node);
    }
  }

  assign(target, value) {
    const place = target.computed ? this.element(target) : this.names.get(target.name);
    if (!place || (place.type === I32 && value.type === F64)) this.refuse(target);
    const code = place.type === F64 ? asDouble(value) : value.code;
    return target.computed ? [place.address, code, place.store, place.shift, 0] : [code, SET, leb(place.local)];
  }

  element({ object, property }) {
    const { local, array } = this.names.get(object.name);
    const offset = [this.integer(property), INT, array.shift, BITWISE['<<']];
    return { ...array, address: [GET, leb(local), offset, ARITHMETIC['+'][0]] };
  }

  integer(node) {
    const { type, code } = this.value(node);
    return type === I32 ? code : this.refuse(node);
  }

  value(node) {
    switch (node.type) {
      case 'Literal':
        return node.value >>> 0 === node.value ? int(INT, leb(node.value | 0)) : this.refuse(node);
      case 'Identifier': {
        const { local, type } = this.names.get(node.name) ?? {};
        if (type) return { type, code: [GET, leb(local)] };
        if (!this.constants.has(node.name)) this.refuse(node);
        return double(DOUBLE, [...new Uint8Array(Float64Array.of(this.constants.get(node.name)).buffer)]);
      }
      case 'MemberExpression': {
        if (!node.computed) {
          if (node.property.name !== 'length') this.refuse(node);
          return int(GET, leb(this.names.get(node.object.name).local + 1));
        }
        const { type, address, load, shift } = this.element(node);
        return { type, code: [address, load, shift, 0] };
      }
      case 'UnaryExpression':
        if (node.operator === '+') return this.value(node.argument);
        return node.operator === '-' ? int(INT, 0, this.integer(node.argument), ARITHMETIC['-'][0]) : this.refuse(node);
      case 'BinaryExpression':
        return this.binary(node.operator, node.left, node.right);
      case 'LogicalExpression':
        if (node.operator !== '&&') this.refuse(node);
        return int(this.integer(node.left), IF, I32, this.integer(node.right), ELSE, INT, 0, END);
      case 'ConditionalExpression':
        return int(
          this.integer(node.test),
          IF,
          I32,
          this.integer(node.consequent),
          ELSE,
          this.integer(node.alternate),
          END,
        );
      case 'CallExpression': {
        const [name, [first, second]] = [node.callee.property?.name, node.arguments];
        if (name === 'abs') return double(asDouble(this.value(first)), ABS);
        return name === 'imul' ? int(this.integer(first), this.integer(second), ARITHMETIC['*'][0]) : this.refuse(node);
      }
      default:
        return this.refuse(node);
    }
  }

  /** A double that is beyond 32 bits does not wrap, so `x | 0` is good only for finding out whether it is. */
  binary(operator, left, right) {
    const [a, b] = [this.value(left), this.value(right)];
    const isWide = a.type === F64 || b.type === F64;
    if (operator in BITWISE) {
      if (right.value === 0 && operator !== '&') return int(a.code, isWide ? TO_INT : []);
      return isWide ? this.refuse(left) : int(a.code, b.code, BITWISE[operator]);
    }
    const operands = isWide ? [asDouble(a), asDouble(b)] : [a.code, b.code];
    if (operator in ARITHMETIC) return (isWide ? double : int)(operands, ARITHMETIC[operator][+isWide]);
    if (!(operator in COMPARISONS)) this.refuse(left);
    return int(operands, COMPARISONS[operator][isWide ? 1 : left.operator === '>>>' ? 2 : 0]);
  }
}

const arrayOf = (param) => ARRAYS[param.typeAnnotation.typeAnnotation.typeName?.name];

function binaryOf(functions, constants) {
  const arity = Math.max(...functions.map(({ params }) => params.length + params.filter(arrayOf).length));
  const sections = {
    1: [[0x60, list(Array(arity).fill(I32)), list([I32])]],
    2: [[text('slab'), text('memory'), 2, 0, 0]],
    3: functions.map(() => 0),
    7: functions.map(({ id }, i) => [text(id.name), 0, leb(i)]),
    10: functions.map((it) => new FunctionCompiler(it, arity, constants).body(it.body)),
  };
  const body = Object.entries(sections).map(([id, items]) => [Number(id), sized(list(items))]);
  return Buffer.from(bytesOf([0, [...Buffer.from('asm')], 1, 0, 0, 0, body]));
}

/** The source, with each function exported through `withCompiled`. */
export function compileKernels(source) {
  const { body } = parseAst(source, { lang: 'ts' });
  const functions = body.flatMap(({ declaration }) => (declaration?.type === 'FunctionDeclaration' ? declaration : []));
  const constants = body
    .flatMap(({ declarations }) => declarations ?? [])
    .map(({ id, init }) => [id.name, new Function(`return ${source.slice(init.start, init.end)}`)()]);
  const binary = binaryOf(functions, new Map(constants));
  new WebAssembly.Module(binary);
  return [
    source.replace(/^export function (\w+)/gm, 'function $1InScript'),
    "import { useBinary, withCompiled } from './slab.ts';",
    `useBinary('${binary.toString('base64')}');`,
    ...functions.map(({ id: { name } }) => `export const ${name} = withCompiled('${name}', ${name}InScript);`),
  ].join('\n');
}
