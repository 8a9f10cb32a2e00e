import { openPrompt, type PromptOptions } from '../operations/prompt';
import { connectToDatabase } from './connect';

export async function psql(env: string, name: string, options: PromptOptions): Promise<void> {
  const [session, plan] = await connectToDatabase(env, name);
  const { stdin: input, stdout: output, stderr: errors } = process;
  const terminal = Boolean(input.isTTY && output.isTTY);
  if (terminal) input.setRawMode(true);
  try {
    const succeeded = await openPrompt(session, plan, options, { input, output, errors, terminal });
    if (!succeeded) process.exitCode = 1;
  } finally {
    if (terminal) input.setRawMode(false);
    input.destroy();
  }
}
