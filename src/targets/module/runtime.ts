// All that a compiled module may import. Whatever it does not use is shaken out.

export { BigDecimal } from '../../core/values/value.ts';
export * from '../../engine/support.ts';
export { IqlError } from '../../warehouse/library/error.ts';
export { firstOffenders, Tests } from '../../warehouse/tables/tests.ts';
export { instantiate } from './instance.ts';
