// All that a compiled module may import. Whatever it does not use is shaken out.
export { IqlError } from '../library/error.ts';
export * from '../runtime/support.ts';
export { BigDecimal } from '../runtime/value.ts';
export { instantiate } from './instance.ts';
