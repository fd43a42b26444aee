# Written by `npm run generate -w tools/chart`. Do not edit.
data:
  resource.customizations.health.kubeflow.org_TFJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.kubeflow.org_PyTorchJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.kubeflow.org_XGBoostJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.kubeflow.org_PaddleJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.kubeflow.org_JAXJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.kubeflow.org_MPIJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.kubeflow.org_MXJob: |
    -- As with a batch Job, a training job is Progressing until it has ended.
    local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local state = nil
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then
        state = condition
        if condition.type == "Succeeded" or condition.type == "Failed" then break end
      end
    end

    if state == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
  resource.customizations.health.uniffle.apache.org_RemoteShuffleService: |
    local status = obj.status or {}
    local isStale = status.observedGeneration ~= nil and status.observedGeneration ~= obj.metadata.generation
    if status.phase == nil or isStale then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    if status.phase == "Failed" then
      return { status = "Degraded", message = status.reason or status.phase }
    end

    -- These reasons clear by themselves. Any other is a fault that someone has to fix.
    local transient = {
      Pending = true, Upgrading = true, Terminating = true, Draining = true,
      CoordinatorsNotReady = true, ServersNotReady = true,
    }
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        local healthIfNotReady = transient[condition.reason] and "Progressing" or "Degraded"
        return { status = condition.status == "True" and "Healthy" or healthIfNotReady, message = condition.message }
      end
    end

    -- Uniffle's own CRD prunes conditions. With that CRD, status.reason is set while the operator waits for something.
    if status.phase == "Running" and (status.reason or "") == "" then
      return { status = "Healthy", message = status.phase }
    end
    return { status = "Progressing", message = status.reason or status.phase }
  resource.customizations.health.trainer.kubeflow.org_TrainJob: |
    -- A TrainJob has no condition while it starts or runs, so it is Progressing until it has one that is true.
    local healthOf = { Complete = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

    local health = { status = "Progressing", message = "The job has not ended" }
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" and healthOf[condition.type] then
        health = { status = healthOf[condition.type], message = condition.message or condition.type }
        if condition.type ~= "Suspended" then break end
      end
    end
    return health
