"""Works out a trial's metrics, series and warnings from its bundle, and a probe's verdict from its own."""
