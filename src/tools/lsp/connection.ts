import { type Connection, ErrorCodes, Message, type MessageStrategy, ResponseError } from 'vscode-languageserver';
import { createConnection } from 'vscode-languageserver/node';

/** A request that comes after `shutdown` is handled as if it had this method. */
const TOO_LATE = 'iql/afterShutdown';

/**
 * After `shutdown`, the connection answers every request with `InvalidRequest`, and heeds no notification but `exit`.
 * It ends the process when the editor says so or goes away: with status 0 after a `shutdown`, and otherwise with 1.
 */
export function connectionOn(input: NodeJS.ReadableStream, output: NodeJS.WritableStream): Connection {
  let isShutDown = false;
  const messageStrategy: MessageStrategy = {
    handleMessage(message, next) {
      if (!isShutDown) {
        isShutDown = Message.isRequest(message) && message.method === 'shutdown';
        return next(message);
      }
      if (Message.isRequest(message)) return next({ ...message, method: TOO_LATE } as Message);
      return Message.isNotification(message) && message.method !== 'exit' ? undefined : next(message);
    },
  };
  const connection = createConnection(input, output, { messageStrategy });
  connection.onRequest(TOO_LATE, () => new ResponseError(ErrorCodes.InvalidRequest, 'the server has been shut down'));
  return connection;
}
