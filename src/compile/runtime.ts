export * from '../runtime/support.ts';
