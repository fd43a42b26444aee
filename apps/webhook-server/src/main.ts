#!/usr/bin/env node
import process from 'node:process';
import { runWebhook, setUpWebhook, webhookFlags } from '@muster/admission-webhook';
import { runServer } from '@muster/controller-runtime';
import manifest from '../package.json' with { type: 'json' };

process.exitCode = await runServer(
  {
    name: 'webhook-server',
    version: manifest.version,
    summary: 'Validates training jobs and shuffle services, and keeps shuffle servers that may hold data.',
    flags: webhookFlags,
    run: (flags, context) => runWebhook({ ...context, ...setUpWebhook(flags, context) }),
  },
  process,
);
