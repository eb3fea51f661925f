// Stands in for lodash-es inside Chevrotain, whose general-purpose versions take a large part of iql's start-up.
// Each function covers what Chevrotain passes it: arrays, plain objects and undefined, with functions as callbacks.

export const { isArray } = Array;
export const isFunction = (value) => typeof value === 'function';
export const isObject = (value) => Object(value) === value;
export const isRegExp = (value) => value instanceof RegExp;
export const isString = (value) => typeof value === 'string';
export const isUndefined = (value) => value === undefined;
export const identity = (value) => value;
export const noop = () => {};
export const upperFirst = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const { assign } = Object;
export const has = (object, key) => object != null && Object.hasOwn(object, key);
export const keys = (object) => Object.keys(object ?? {});
export const values = (object) => Object.values(object ?? {});
export const clone = (value) => (isArray(value) ? value.slice() : value && { ...value });
export const defaults = (object, fallbacks) => ({ ...fallbacks, ...pickBy(object, (value) => value !== undefined) });

export function pickBy(object, wanted) {
  const picked = {};
  for (const key in object) if (wanted(object[key], key)) picked[key] = object[key];
  return picked;
}

const items = (collection) => (isArray(collection) ? collection : values(collection));

export const isEmpty = (collection) => items(collection).length === 0;
export const includes = (collection, item) => items(collection).includes(item);
export const indexOf = (array, item) => items(array).indexOf(item);
export const first = (array) => array?.[0];
export const last = (array) => array?.at(-1);
export const drop = (array, count = 1) => items(array).slice(count);
export const dropRight = (array) => items(array).slice(0, -1);
export const compact = (array) => items(array).filter(Boolean);
export const flatten = (array) => items(array).flat();
export const uniq = (array) => [...new Set(array)];
export const difference = (array, others) => items(array).filter((item) => !includes(others, item));
export const every = (collection, test) => items(collection).every(test);
export const some = (collection, test) => items(collection).some(test);
export const find = (collection, test) => items(collection).find(test);
export const filter = (collection, test) => items(collection).filter(test);
export const reject = (collection, test) => items(collection).filter((item) => !test(item));
export const flatMap = (collection, change) => map(collection, change).flat();

export function map(collection, change) {
  return isArray(collection) ? collection.map(change) : keys(collection).map((key) => change(collection[key], key));
}

/** Stops when `visit` gives `false`. */
export function forEach(collection, visit) {
  if (isArray(collection)) collection.every((item, index) => visit(item, index) !== false);
  else keys(collection).every((key) => visit(collection[key], key) !== false);
}

export function reduce(collection, combine, ...seed) {
  if (isArray(collection)) return collection.reduce(combine, ...seed);
  return keys(collection).reduce((result, key) => combine(result, collection[key], key), seed[0]);
}

export function groupBy(collection, keyOf) {
  const groups = {};
  for (const item of items(collection)) {
    const key = keyOf(item);
    groups[key] ??= [];
    groups[key].push(item);
  }
  return groups;
}
