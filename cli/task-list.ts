// A restore's or a rollout's steps as a live list, for a terminal.
import type { Session, StepView } from '../operations/session/session';

/** The live part has to fit the screen, or it cannot be redrawn. */
const COMING_STEPS = 5;
const LIVE_LINES = 3;

function elapsed(since: number): string {
  const seconds = Math.round((Date.now() - since) / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** Each step gets a list of its own, since what it finds can change which steps come after it. */
export function taskList(
  terminal: NodeJS.WriteStream,
): Required<Pick<Session, 'progress' | 'showStep'>> {
  const print = (line: string): void => void terminal.write(`${line}\n`);
  let show = print;

  async function showStep({ title, coming }: StepView, act: () => Promise<void>): Promise<void> {
    const { Listr, ListrLogger, ProcessOutput } = await import('listr2');
    const processOutput = new ProcessOutput(terminal, terminal);
    const options = { logger: new ListrLogger({ processOutput }), showErrorMessage: false };
    const list = new Listr([], {
      rendererOptions: options,
      // It falls back when stdout is not a terminal, but this list is not on stdout.
      fallbackRenderer: 'default',
      fallbackRendererOptions: options,
      exitOnError: false,
      // Its own handler would change the exit code of Ctrl-C.
      registerSignalListeners: false,
    });
    const lines: string[] = [];
    let outcome: Promise<void> | undefined;
    list.add({
      title,
      async task(_context, task) {
        const started = Date.now();
        const tick = (): void => void (task.title = `${title} ${elapsed(started)}`);
        const timer = setInterval(tick, 250);
        show = (line) => {
          lines.push(line);
          task.output = lines.slice(-LIVE_LINES).join('\n');
        };
        outcome = act().finally(() => {
          show = print;
          clearInterval(timer);
          tick();
        });
        await outcome;
      },
    });
    // Listr asks again when a task's turn comes, so these leave the list once the step has ended.
    const waiting = { enabled: () => !outcome, task: () => undefined };
    list.add(coming.slice(0, COMING_STEPS).map((says) => ({ ...waiting, title: says })));
    const printLines = (): void => lines.forEach((line) => print(line.replace(/^/gm, '  ')));
    // Whoever interrupts a step needs all that it has said.
    const interrupt = (): void => {
      processOutput.release();
      printLines();
      process.kill(process.pid, 'SIGINT');
    };
    process.once('SIGINT', interrupt);
    await list.run().finally(() => process.off('SIGINT', interrupt));
    printLines();
    return outcome;
  }

  return { progress: (line) => show(line), showStep };
}
