_c_api: object
