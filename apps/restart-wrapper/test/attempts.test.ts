import { chmodSync, rmSync, symlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { readWrapperInstruction, WRAPPER_ANNOTATION } from '@muster/crd-schema';
import { asUser, describeWrapper, IDLE, NOBODY, Pod, until } from './container.fixture.ts';

const SAY_ATTEMPT = `echo "ran $MUSTER_ATTEMPT"; ${IDLE}`;

describeWrapper('attempts', () => {
  test.each([
    ['root', []],
    ['another user', asUser(NOBODY)],
  ])('as %s, one container runs an attempt, waits at the barrier, and runs the next', async (_, through) => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`cat termination-log; echo old > termination-log; ${SAY_ATTEMPT}`, {
      through,
    });
    await container.prints('ran 1');
    pod.instruct({ attempt: 1, stop: true, graceSeconds: 3600 });
    await container.reaches('Stopped 1');
    expect(container.processes).toEqual([]);

    pod.instruct({ attempt: 2 });
    await container.prints('ran 2');
    await container.reaches('Starts 2');
    expect(container.events).toEqual(['Starts 1', 'Stopping 1', 'Stopped 1', 'Starts 2']);
    expect(container.stdout).toBe('ran 1\nran 2\n');
  });

  test('a replacement says once that it has stopped, and runs only a later attempt', async () => {
    const pod = new Pod({ attempt: 3, stop: true });
    const container = pod.start(SAY_ATTEMPT);
    await container.instructAndSettle({ attempt: 3, stop: true, graceSeconds: 5 });
    await container.instructAndSettle({ attempt: 3 });
    await container.instructAndSettle({ attempt: 2 });
    await container.instructAndSettle({ attempt: 4, stop: true });
    pod.instruct({ attempt: 5 });
    await container.reaches('Starts 5');
    expect(container.events).toEqual(['Stopped 3', 'Stopped 4', 'Starts 5']);
  });

  test('a later attempt stops the one that still runs', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`trap 'echo "left $MUSTER_ATTEMPT"; exit' TERM; ${SAY_ATTEMPT}`);
    await container.prints('ran 1');
    pod.instruct({ attempt: 2 });
    await container.prints('ran 2');
    expect(container.stdout).toBe('ran 1\nleft 1\nran 2\n');
  });

  test('a stop for an earlier attempt is ignored, and one for a later attempt is answered under that number', async () => {
    const pod = new Pod({ attempt: 2 });
    const container = pod.start(SAY_ATTEMPT);
    await container.prints('ran 2');
    await container.instructAndSettle({ attempt: 1, stop: true });
    pod.instruct({ attempt: 4, stop: true });
    await container.reaches('Stopped 4');
    expect(container.events).toEqual(['Starts 2', 'Stopping 4', 'Stopped 4']);
  });

  test.each([
    ['exit 3', 3],
    ['exit 255', 255],
    ['kill -KILL $$', 137],
    ['kill -SEGV $$', 139],
  ])(
    'after `%s` the container exits with %d, and the next one waits for a new attempt',
    async (ending, code) => {
      const pod = new Pod({ attempt: 1 });
      const first = pod.start(`ulimit -c 0; echo why > termination-log; sleep 3600 & ${ending}`);
      expect(await first.exited).toBe(code);
      expect(first.stderr).toBe(
        `muster: attempt 1 starts\nmuster: attempt 1 has failed with exit code ${code}\n`,
      );
      expect(pod.read('termination-log')).toBe('why\n');

      const second = pod.start(SAY_ATTEMPT);
      await second.instructAndSettle({ attempt: 1 });
      await second.instructAndSettle({ attempt: 1, stop: true });
      pod.instruct({ attempt: 2 });
      await second.reaches('Starts 2');
      expect(second.events).toEqual(['Failed 1', 'Starts 2']);
    },
  );

  test('a command that succeeds ends the container in silence, and the next container runs it again', async () => {
    const pod = new Pod({ attempt: 2 });
    for (let count = 0; count < 2; count++) {
      const container = pod.start('sleep 3600 & echo "ran $MUSTER_ATTEMPT"');
      expect([await container.exited, container.stdout, container.stderr]).toEqual([
        0,
        'ran 2\n',
        'muster: attempt 2 starts\n',
      ]);
    }
  });

  test('an attempt never runs twice, wherever SIGKILL ends the wrapper', async () => {
    const pod = new Pod();
    // A kill between the two steps of storing an attempt leaves this.
    symlinkSync('1', pod.path('wrapper/used-attempt.next'));
    const script = `echo $MUSTER_ATTEMPT >> ran; ${SAY_ATTEMPT}`;
    for (let attempt = 1; attempt <= 12; attempt++) {
      const container = pod.start(script);
      // This container first sees the instruction that the last one was following when it was killed.
      await container.instructAndSettle(attempt === 1 ? '{}' : { attempt: attempt - 1 });
      pod.instruct({ attempt });
      await (attempt % 4 === 0 ? container.prints(`ran ${attempt}`) : sleep(2 * (attempt - 1)));
      container.signal('SIGKILL');
      await container.exited;
    }
    const ran = pod.read('ran').trim().split('\n');
    expect(ran).toEqual([...new Set(ran)]);
    expect(ran).toEqual(expect.arrayContaining(['4', '8', '12']));
  });

  test('a state directory that cannot be written is named, and nothing starts', async () => {
    const pod = new Pod({ attempt: 1 });
    chmodSync(pod.path('wrapper'), 0o755);
    const container = pod.start('echo ran', { through: asUser(NOBODY) });
    const message = `muster: cannot write to --state-dir "${pod.path('wrapper')}", which must be a writable volume: permission denied`;
    expect([await container.exited, container.stdout, container.stderr]).toEqual([128, '', `${message}\n`]);
    expect(pod.read('termination-log')).toBe(message);
  });

  const DAMAGED = [
    '{',
    'null',
    '[2]',
    '{"stop":true}',
    '{"Attempt":2}',
    '{"attempt":"2"}',
    '{"attempt":2.5}',
    '{"attempt":1e16}',
    '{"attempt":2} x',
    '{"attempt":2,"stop":false}',
    '{"attempt":2,"stop":null}',
    '{"attempt":2,"stop":{}}',
    '{"attempt":1,"stop":true,"graceSeconds":-1}',
    '{"attempt":2,"checkpointSignal":"SIGKILL"}',
    '{"attempt":2,"endLinesAfterSeconds":0}',
  ];
  const operatorReads = (text: string) => readWrapperInstruction({ [WRAPPER_ANNOTATION]: text });

  test('whatever the operator takes for no instruction changes nothing for a running command', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`echo ran; ${until('end')}`);
    await container.prints('ran');
    for (const text of DAMAGED) {
      expect([text, operatorReads(text)]).toEqual([text, undefined]);
      pod.instruct('');
      await container.instructAndSettle(text);
    }
    rmSync(pod.path('instruction/json'));
    pod.open('end');
    expect([await container.exited, container.stderr]).toEqual([0, 'muster: attempt 1 starts\n']);
  });

  test('a wrapper that waits says what is wrong with an instruction', async () => {
    const container = new Pod().start(SAY_ATTEMPT);
    await container.instructAndSettle('{"attempt":0}');
    await container.prints('\n');
    expect(container.stderr).toBe(
      'muster: the annotation muster/wrapper-instruction is ignored, because its attempt is not valid\n',
    );
  });

  test('the fields of a later release are ignored', async () => {
    const text = '{"attempt":2.0,"Stop":true,"later":{"stop":[true,1e999]}}';
    expect(operatorReads(text)).toEqual({ attempt: 2 });
    const pod = new Pod();
    const container = pod.start(SAY_ATTEMPT);
    pod.instruct(text);
    await container.prints('ran 2');
  });

  test('instructions arrive even if their directory cannot be watched', async () => {
    const pod = new Pod({ attempt: 1, stop: true });
    chmodSync(pod.path('instruction'), 0o711);
    const container = pod.start(SAY_ATTEMPT, { through: asUser(NOBODY) });
    await container.reaches('Stopped 1');
    pod.instruct({ attempt: 2 });
    await container.prints('ran 2');
  });
});
