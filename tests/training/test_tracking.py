from tests.support.wandb_runs import offline_runs


def test_wandb_gets_config_curves_tables_and_pictures(train, tmp_path):
    metrics = train(tmp_path, "experiment=scenes", "datamodule=bbc", "trainer.max_epochs=3", "logger=wandb")
    (run,) = offline_runs(tmp_path)
    assert run["config"]["model"]["net"]["hidden"] == 32
    assert len(run["history"]["train/loss"]) == 3
    assert run["history"]["test/mAP"] == [metrics["test/mAP"]]
    assert {"tables/films", "figures/timelines", "figures/precision_recall"} <= set(run["history"])
