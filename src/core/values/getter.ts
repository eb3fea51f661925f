/**
 * Makes a function that gives an object the enumerable getter `name`. V8 keeps an object literal with a getter as a hash
 * table, which is large and slow to make. These objects share one getter, and so one layout.
 */
export function getterNamed<Name extends string>(name: Name) {
  const source = Symbol(name);
  const descriptor = {
    enumerable: true,
    configurable: true,
    get(this: { [source]: () => unknown }) {
      return this[source]();
    },
  };
  return <Fields extends object, Result>(object: Fields, get: () => Result) => {
    Object.defineProperty(object, source, { value: get });
    return Object.defineProperty(object, name, descriptor) as Fields & Readonly<Record<Name, Result>>;
  };
}
