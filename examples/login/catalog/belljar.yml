browser: true
variables:
  PASSWORD: oolong # with no value, it would come from your environment
capabilities:
  mobile: { viewport: 390x844 }
