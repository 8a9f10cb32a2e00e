import { setImmediate } from 'node:timers/promises';

const ENDED = 'it ended without giving an environment';

/**
 * Runs a user's file. Left alone, one that calls `process.exit(0)` or waits for ever would end the
 * process with success: a review would pass, and Pulumi would find nothing to keep.
 */
export async function runToEnd<T>(run: () => Promise<T>): Promise<T> {
  let fail: (error: Error) => void = () => {};
  const failed = new Promise<never>((_, reject) => (fail = reject));
  // Node has nothing left to wait for. It says so again only if there has been work since.
  const stalled = (): void =>
    void setImmediate().then(() =>
      fail(
        new Error(`${ENDED}, since it awaits a promise that never settles; resolve or reject it`),
      ),
    );
  const { exit } = process;
  process.exit = (code) => {
    const error = new Error(
      `${ENDED}, since it calls process.exit(${code ?? ''}); remove that call, or throw an error that says why`,
    );
    fail(error);
    throw error;
  };
  process.on('beforeExit', stalled).on('uncaughtException', fail);
  // Node reports a rejection that the file left unhandled only at the end of the turn.
  const finished = run().finally(() => setImmediate());
  try {
    return await Promise.race([failed, finished]);
  } finally {
    await setImmediate();
    process.exit = exit;
    process.off('beforeExit', stalled).off('uncaughtException', fail);
  }
}
