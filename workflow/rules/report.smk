rule tables:
    input:
        parts=[*jobs.list_cell_files(paths.measures), *figures.list_files()],
    output:
        paths.metrics,
        paths.report,
        paths.job_summary,
        jobs.list_table_files(),
    log:
        paths.get_attempt_log("tables"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step="report:write_tables",
        settings=jobs.get_tables_settings,
    shell:
        RUN_STEP


onsuccess:
    with exit_on_user_error():
        workflow.dag.require_all_datasets()
    print(f"The report is {paths.report}. `osrbench tables` prints its tables.")


onerror:
    with exit_on_user_error():
        print(write_error_report())
