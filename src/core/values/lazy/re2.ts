// The build gives each file of this folder a bundle of its own, which is loaded when its function is first called.
import { RE2JS, RE2JSSyntaxException } from 're2js';

export default () => ({ RE2JS, RE2JSSyntaxException });
