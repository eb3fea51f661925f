import { testAgainstInterpreter } from './check.ts';
import { StoredSubject } from './stored-subject.ts';

testAgainstInterpreter(
  'a stored warehouse equals the interpreter, however often it is reopened',
  50,
  StoredSubject.create,
);
