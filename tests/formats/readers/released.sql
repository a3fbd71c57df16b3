-- The queries that released manuals show, which must keep working.

SELECT process, agent, dispatch, file, line,
       sum(latency + idle) AS cycles, sum(stall) AS stalled
FROM code
GROUP BY ALL ORDER BY cycles DESC LIMIT 10;

WITH last AS (
    SELECT *, operation_instruction AS instruction FROM waits
    QUALIFY operation_position = max(operation_position)
        OVER (PARTITION BY process, agent, dispatch, engine, wave, wait_position)
)
SELECT process, agent, dispatch, address, text, count(*) AS waits,
       median(wait_time - operation_time - operation_stall) AS head_start,
       sum(wait_stall) AS waited
FROM last JOIN code USING (process, agent, dispatch, instruction)
GROUP BY ALL ORDER BY waited DESC LIMIT 10;

WITH stalls AS (
    SELECT process, agent, dispatch, engine, wave, instruction, sum(stall) AS stalled
    FROM instructions GROUP BY ALL
)
SELECT process, agent, dispatch, engine, wave, end_time - start_time AS cycles,
       arg_max(text, stalled) AS worst, max(stalled) AS stalled
FROM waves
JOIN stalls USING (process, agent, dispatch, engine, wave)
JOIN code USING (process, agent, dispatch, instruction)
GROUP BY ALL ORDER BY cycles DESC LIMIT 10;
